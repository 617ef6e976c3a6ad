-- +goose Up

-- The hashes of the valid rows that a run read for a table with a key, in batches.
-- Those of a table's last publish stay, and let the next run pass over the same records.
CREATE TABLE waybill.sightings (
    run_id     bigint NOT NULL,
    table_name text NOT NULL,
    file_id    bigint,
    -- known: the table had these rows already. staged: it may not have had them.
    -- lost: they were read, but are not in the table after the run.
    kind       text NOT NULL,
    -- Eight bytes for each row: the hash of its values, and that of its record.
    rows       bytea NOT NULL,
    records    bytea,
    -- For each known row, a varint to add to the line of the one before it.
    lines      bytea
);
CREATE INDEX ON waybill.sightings (run_id, table_name);
ALTER TABLE waybill.sightings ALTER rows SET STORAGE EXTERNAL, ALTER records SET STORAGE EXTERNAL;

ALTER TABLE waybill.tables ADD sighted_in bigint;

-- A run that is under way finds its sightings gone, and reads its input again.
DROP TABLE waybill.staged_sightings;

-- How far each additive derived table has come. basis stands for all that must stay the same for it to go on from there.
CREATE TABLE waybill.additions (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    basis       text NOT NULL,
    last_file   bigint NOT NULL,
    rows        bigint NOT NULL,
    -- The rows that it had when it was last computed whole.
    whole_rows  bigint NOT NULL,
    PRIMARY KEY (schema_name, table_name)
);

-- The last run that did more to a loaded table than add rows.
ALTER TABLE waybill.tables ADD revised_in bigint NOT NULL DEFAULT 0;
