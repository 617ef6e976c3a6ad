-- +goose Up

-- The retained bytes of delivered files, in compressed blocks.
CREATE TABLE waybill.blobs (
    id     bigint PRIMARY KEY,
    sha256 text NOT NULL,
    -- The run that fetched these bytes. It deletes them at its end unless a delivery refers to them.
    run_id bigint NOT NULL
);
CREATE INDEX ON waybill.blobs (sha256);
CREATE INDEX ON waybill.blobs (run_id);
CREATE SEQUENCE waybill.blob_ids OWNED BY waybill.blobs.id;

CREATE TABLE waybill.blob_blocks (
    blob_id bigint NOT NULL,
    block   integer NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (blob_id, block)
);
ALTER TABLE waybill.blob_blocks ALTER data SET STORAGE EXTERNAL;

-- waybill.files becomes the log of deliveries. Loaded rows hold its IDs, so they stay.
ALTER TABLE waybill.files
    DROP CONSTRAINT files_run_id_fkey,
    -- Only the files of schema versions 1 and 2 have a hash, which is not a SHA-256.
    ALTER hash DROP NOT NULL,
    ADD schema_name text,
    ADD kind        text NOT NULL DEFAULT 'migrated',
    ADD sender      text NOT NULL DEFAULT '',
    ADD series      text,
    ADD sha256      text NOT NULL DEFAULT '',
    ADD blob_id     bigint REFERENCES waybill.blobs,
    ADD as_of       timestamptz,
    ADD status      text NOT NULL DEFAULT 'loaded',
    ADD replaced_by bigint,
    -- The run in which it last became loaded.
    ADD loaded_in   bigint,
    -- When it loaded or, if it is undated, was last sent anew.
    ADD fresh_at    timestamptz NOT NULL DEFAULT now(),
    ADD hold        jsonb,
    ADD decision    jsonb,
    ADD counts      jsonb NOT NULL DEFAULT '{}',
    ADD details     json NOT NULL DEFAULT '{}';

UPDATE waybill.files f SET schema_name = r.schema_name, series = f.path, as_of = r.started_at, loaded_in = r.id,
    fresh_at = f.loaded_at, status = 'superseded'
FROM waybill.runs r WHERE r.id = f.run_id;

-- A file that was read again got a new ID, while in a table without a key its rows kept an earlier one.
CREATE TEMP TABLE last_files ON COMMIT DROP AS
SELECT (f->>'ID')::bigint AS id, f->>'Name' AS path,
    CASE WHEN t.state->'Definition'->'key' IS NULL THEN coalesce(f->>'RowsOf', f->>'ID') ELSE f->>'ID' END::bigint AS rows_id,
    json_build_object('layout', f->'Layout', 'missing', f->'Missing', 'conventions', t.state->'Assumed'->(f->>'Layout'),
        'size', f->'File'->'size', 'mod_time', f->'File'->'mod_time') AS details
FROM waybill.tables t, json_array_elements(CASE json_typeof(t.state->'Files') WHEN 'array' THEN t.state->'Files' END) f
WHERE f->>'Held' IS NULL AND f->>'Copy' IS NULL;

UPDATE waybill.files f SET status = 'loaded' FROM waybill.tables t
WHERE (t.schema_name, t.table_name) = (f.schema_name, f.table_name) AND t.state->'Definition'->>'mode' = 'upsert';
UPDATE waybill.files f SET status = 'loaded', path = l.path, series = l.path, details = l.details FROM last_files l WHERE f.id = l.rows_id;
UPDATE waybill.rejects r SET file_id = l.rows_id FROM last_files l WHERE r.file_id = l.id AND l.id <> l.rows_id;

ALTER TABLE waybill.files
    ALTER schema_name SET NOT NULL, ALTER series SET NOT NULL, ALTER as_of SET NOT NULL,
    ALTER kind DROP DEFAULT, ALTER status DROP DEFAULT;
CREATE INDEX ON waybill.files (schema_name, table_name, as_of);
CREATE INDEX ON waybill.files (schema_name, table_name, series, as_of, id) WHERE status = 'loaded';
CREATE INDEX ON waybill.files (schema_name, table_name, sender, md5(details->>'groups'), as_of);
CREATE INDEX ON waybill.files (schema_name, table_name, sender, fresh_at, id);
CREATE INDEX ON waybill.files (schema_name) WHERE status IN ('held', 'pending');
CREATE INDEX ON waybill.files (schema_name, table_name, sender) WHERE status IN ('superseded', 'reverted');
CREATE INDEX ON waybill.files (schema_name, loaded_at) WHERE blob_id IS NOT NULL;
CREATE INDEX ON waybill.files (blob_id) WHERE blob_id IS NOT NULL;
CREATE INDEX ON waybill.files (sha256);

CREATE VIEW waybill.deliveries AS
SELECT f.id, f.schema_name, f.table_name, f.sender, f.path AS location, f.details->>'sheet' AS sheet,
    CASE WHEN length(f.sha256) = 64 THEN f.sha256 END AS sha256, (f.details->>'size')::bigint AS size, f.blob_id IS NOT NULL AS retained,
    f.as_of, f.loaded_at AS received_at, r.name AS run, f.status,
    CASE WHEN f.status IN ('held', 'pending') THEN f.hold->>'message'
        WHEN f.status = 'superseded' THEN 'superseded by delivery ' || f.replaced_by
        ELSE nullif(f.decision->>'reason', '') END AS reason,
    f.decision->>'actor' AS decided_by, (f.decision->>'time')::timestamptz AS decided_at, c.*
FROM waybill.files f LEFT JOIN waybill.runs r ON r.id = f.run_id,
    jsonb_to_record(f.counts) c (read bigint, inserted bigint, updated bigint, unchanged bigint, duplicate bigint,
        filtered bigint, rejected bigint, orphaned bigint, removed bigint);

-- The content last seen at each location. A file whose version is unchanged is not read again.
CREATE TABLE waybill.locations (
    schema_name text NOT NULL,
    location    text NOT NULL,
    table_name  text NOT NULL,
    sheet       text NOT NULL,
    delivery_id bigint NOT NULL,
    version     text NOT NULL,
    size        bigint NOT NULL,
    mod_time    timestamptz NOT NULL,
    -- When a file with this modification time was first seen here.
    received_at timestamptz NOT NULL,
    PRIMARY KEY (schema_name, location, table_name, sheet)
);
CREATE INDEX ON waybill.locations (delivery_id);

-- The hashes of a delivery's records, keys and rows, in segments. Validate writes them and Reconcile reads them.
-- Those that are cached stay after their run, and let the next one skip the same records.
DROP TABLE waybill.sightings;
CREATE TABLE waybill.manifests (
    delivery_id bigint NOT NULL,
    run_id      bigint NOT NULL,
    first_line  bigint NOT NULL,
    data        bytea NOT NULL,
    PRIMARY KEY (delivery_id, run_id, first_line)
);
CREATE INDEX ON waybill.manifests (run_id);
ALTER TABLE waybill.manifests ALTER data SET STORAGE EXTERNAL;

CREATE TABLE waybill.cached_manifests (
    delivery_id bigint PRIMARY KEY,
    run_id      bigint NOT NULL,
    schema_name text NOT NULL,
    table_name  text NOT NULL
);
CREATE INDEX ON waybill.cached_manifests (schema_name, table_name);

ALTER TABLE waybill.tables DROP sighted_in;
UPDATE waybill.tables SET state = json_build_object('Pipeline', state->'Pipeline', 'Definition', state->'Definition', 'Storage', state->'Storage');

-- A fix belongs to one sender. Those without a sender apply to all, as they did when they were made.
ALTER TABLE waybill.rejects
    ADD sender       text,
    -- The delivery that closed the reject, or ended its fix. Reverting that delivery undoes it.
    ADD closed_by    bigint,
    ADD fix_ended_by bigint,
    -- The hash of the key of the fixed row.
    ADD fix_key      bigint;
CREATE INDEX ON waybill.rejects (schema_name, table_name) WHERE closed_at IS NULL;

ALTER TABLE waybill.ledger
    ADD restored   bigint NOT NULL DEFAULT 0,
    ADD fixed      bigint NOT NULL DEFAULT 0,
    ADD unretained bigint NOT NULL DEFAULT 0;

-- An additive table now follows runs, since a delivery that was held loads after others with higher IDs.
TRUNCATE waybill.additions;
ALTER TABLE waybill.additions RENAME last_file TO last_run;

-- A run that is under way finds its plan gone, and reads its input again.
TRUNCATE waybill.staged_deliveries, waybill.staged_chunks, waybill.staged_rejects;
ALTER TABLE waybill.staged_rejects ADD fix_id bigint;
CREATE TABLE waybill.staged_fetches (
    run_id  bigint NOT NULL,
    batch   integer NOT NULL,
    request json NOT NULL,
    result  json,
    PRIMARY KEY (run_id, batch)
);
ALTER TABLE waybill.staged_fetches ALTER request SET STORAGE EXTERNAL, ALTER result SET STORAGE EXTERNAL;

ALTER TABLE waybill.edits ADD operation text;

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION waybill.note_edit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_NARGS > 0 THEN
        INSERT INTO waybill.edits (schema_name, table_name, operation)
        VALUES (TG_TABLE_SCHEMA, TG_ARGV[0], CASE TG_TABLE_NAME WHEN TG_ARGV[0] THEN TG_OP END);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- A row written by hand has no hash and no line. An updated one keeps its _file, which dates the version that it corrects.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION waybill.forget_source() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], NULL, TG_ARGV[1], now(), '_line', NULL,
        '_file', CASE TG_OP WHEN 'UPDATE' THEN OLD._file END));
END $$;
-- +goose StatementEnd

-- The keys of rows that were deleted by hand. Reading old deliveries again does not insert them.
CREATE TABLE waybill.deleted_keys (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    keys        jsonb NOT NULL
);
CREATE INDEX ON waybill.deleted_keys (schema_name, table_name);

-- Its arguments are the table's name and then its key columns.
-- +goose StatementBegin
CREATE FUNCTION waybill.note_deletion() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO waybill.deleted_keys (schema_name, table_name, keys)
    SELECT TG_TABLE_SCHEMA, TG_ARGV[0], (SELECT jsonb_object_agg(name, d.doc->name) FROM unnest(TG_ARGV[1:]) name)
    FROM (SELECT to_jsonb(deleted.*) AS doc FROM deleted) d;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- A table that its pipeline no longer defines keeps its record, but has no status.
ALTER TABLE waybill.tables ADD is_defined boolean NOT NULL DEFAULT true;

-- The freshness settings that were last published. The layout of a table's own setting is empty.
CREATE TABLE waybill.freshness_rules (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    layout      text NOT NULL,
    rule        jsonb NOT NULL,
    since       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (schema_name, table_name, layout)
);

-- For a table with freshness, the delivery without a sender that last listed each complete_for group.
CREATE TABLE waybill.listed_groups (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    hash        bigint NOT NULL,
    -- Empty if no stored row has the group.
    name        text NOT NULL,
    delivery_id bigint NOT NULL,
    PRIMARY KEY (schema_name, table_name, hash)
);

-- The senders that the webhook has been told are late.
CREATE TABLE waybill.late_senders (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    sender      text NOT NULL
);
