-- +goose Up

-- A named definition with its arguments. A workflow's input is only this name.
CREATE TABLE waybill.jobs (
    name       text PRIMARY KEY,
    definition jsonb NOT NULL,
    saved_at   timestamptz NOT NULL DEFAULT now()
);

-- A job, frozen for one workflow execution. It owns its schema until finished_at is set.
CREATE TABLE waybill.runs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL,
    execution   text NOT NULL UNIQUE,
    pipeline    text NOT NULL,
    schema_name text NOT NULL,
    definition  jsonb NOT NULL,
    status      text NOT NULL DEFAULT 'running',
    published   boolean NOT NULL DEFAULT false,
    made_schema boolean NOT NULL DEFAULT false,
    error       text,
    failure     jsonb,
    started_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    seen_at     timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON waybill.runs (name);
CREATE INDEX ON waybill.runs (schema_name, id);
CREATE INDEX ON waybill.runs (id) WHERE finished_at IS NULL;

-- A step's checkpoint, committed with its work.
CREATE TABLE waybill.steps (
    run_id      bigint NOT NULL REFERENCES waybill.runs ON DELETE CASCADE,
    round       integer NOT NULL,
    name        text NOT NULL,
    chunk       integer NOT NULL,
    attempt     integer NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    result      jsonb NOT NULL,
    account     jsonb NOT NULL,
    PRIMARY KEY (run_id, round, name, chunk)
);

CREATE TABLE waybill.ledger (
    run_id        bigint NOT NULL REFERENCES waybill.runs ON DELETE CASCADE,
    table_name    text NOT NULL,
    files         integer NOT NULL,
    files_skipped integer NOT NULL,
    read          bigint NOT NULL,
    inserted      bigint NOT NULL,
    updated       bigint NOT NULL,
    unchanged     bigint NOT NULL,
    duplicate     bigint NOT NULL,
    filtered      bigint NOT NULL,
    rejected      bigint NOT NULL,
    orphaned      bigint NOT NULL,
    removed       bigint NOT NULL,
    adopted       bigint NOT NULL,
    PRIMARY KEY (run_id, table_name),
    CHECK (read = inserted + updated + unchanged + duplicate + filtered + rejected + orphaned)
);

-- Each file that a run read and published. A loaded row's _file is an id here.
CREATE SEQUENCE waybill.file_ids;
CREATE TABLE waybill.files (
    id         bigint PRIMARY KEY,
    run_id     bigint NOT NULL REFERENCES waybill.runs,
    table_name text NOT NULL,
    path       text NOT NULL,
    hash       text NOT NULL,
    loaded_at  timestamptz NOT NULL DEFAULT now()
);

-- What each loaded table's last publish left for the next run to compare with.
CREATE TABLE waybill.tables (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    state       json NOT NULL,
    PRIMARY KEY (schema_name, table_name)
);

CREATE TABLE waybill.rejects (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    hash        text NOT NULL,
    file_id     bigint NOT NULL,
    line        bigint NOT NULL,
    raw         text NOT NULL,
    cause       text NOT NULL,
    message     text NOT NULL,
    -- The failed columns, the readable key columns, and all cells as they were read.
    faults      json NOT NULL,
    keys        jsonb NOT NULL,
    record      json NOT NULL,
    fix         jsonb,
    created_at  timestamptz NOT NULL DEFAULT now(),
    closed_at   timestamptz,
    closed_as   text
);
CREATE INDEX ON waybill.rejects (schema_name, table_name);
CREATE INDEX ON waybill.rejects (schema_name, table_name) WHERE fix IS NOT NULL;

-- Staging. A run's rows in these four tables go when it finishes.
CREATE TABLE waybill.staged_deliveries (
    run_id     bigint NOT NULL,
    table_name text NOT NULL,
    plan       json NOT NULL,
    files      json NOT NULL,
    PRIMARY KEY (run_id, table_name)
);

CREATE TABLE waybill.staged_chunks (
    run_id     bigint NOT NULL,
    table_name text NOT NULL,
    chunk      integer NOT NULL,
    pieces     json NOT NULL,
    data       bytea,
    rows       bigint,
    tallies    json,
    PRIMARY KEY (run_id, table_name, chunk)
);

CREATE TABLE waybill.staged_rejects (
    file_id bigint NOT NULL,
    run_id  bigint NOT NULL,
    line    bigint NOT NULL,
    hash    text NOT NULL,
    raw     text NOT NULL,
    cause   text NOT NULL,
    message text NOT NULL,
    faults  json NOT NULL,
    keys    json NOT NULL,
    record  json NOT NULL
);

-- The hash, file and line of rows that the table already holds, packed.
CREATE TABLE waybill.staged_sightings (
    run_id     bigint NOT NULL,
    table_name text NOT NULL,
    data       bytea NOT NULL
);

-- These are written once and read once, so compressing them would only cost time.
ALTER TABLE waybill.staged_deliveries ALTER files SET STORAGE EXTERNAL;
ALTER TABLE waybill.staged_chunks ALTER pieces SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;
ALTER TABLE waybill.staged_sightings ALTER data SET STORAGE EXTERNAL;

-- One row for each statement by which someone else wrote to a loaded table.
-- Only ever adding rows keeps those writers from waiting for one another.
CREATE TABLE waybill.edits (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    noticed     boolean NOT NULL DEFAULT false
);

-- +goose StatementBegin
CREATE FUNCTION waybill.note_edit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_NARGS > 0 THEN
        INSERT INTO waybill.edits VALUES (TG_TABLE_SCHEMA, TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- A row written by hand no longer has the content that its hash, file and line stand for.
-- +goose StatementBegin
CREATE FUNCTION waybill.forget_source() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RETURN jsonb_populate_record(NEW,
        jsonb_build_object(TG_ARGV[0], NULL, TG_ARGV[1], now(), '_file', NULL, '_line', NULL));
END $$;
-- +goose StatementEnd
