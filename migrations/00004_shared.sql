-- +goose Up

-- Shared databases.

-- The new deliveries that a run must hold, because PostgreSQL refused one of their rows in an earlier round.
CREATE TABLE waybill.staged_refusals (
    run_id     bigint NOT NULL,
    table_name text NOT NULL,
    location   text NOT NULL,
    sheet      text NOT NULL,
    sha256     text NOT NULL,
    hold       jsonb NOT NULL,
    PRIMARY KEY (run_id, table_name, location, sheet, sha256)
);

-- The triggers also fire under session_replication_role = replica, for the sake of bulk tools. A subscription's
-- worker is the one writer without a current_query(), and its rows are not edits.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION waybill.note_edit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_NARGS > 0 AND (current_setting('session_replication_role') <> 'replica' OR current_query() IS NOT NULL) THEN
        INSERT INTO waybill.edits (schema_name, table_name, operation)
        VALUES (TG_TABLE_SCHEMA, TG_ARGV[0], CASE TG_TABLE_NAME WHEN TG_ARGV[0] THEN TG_OP END);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION waybill.forget_source() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('session_replication_role') = 'replica' AND current_query() IS NULL THEN
        RETURN NEW;
    END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], NULL, TG_ARGV[1], now(), '_line', NULL,
        '_file', CASE TG_OP WHEN 'UPDATE' THEN OLD._file END));
END $$;
-- +goose StatementEnd

-- to_jsonb calls the casts of a column's type, so this must not run for a table that another role has attached it to.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION waybill.note_deletion() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_table_privilege((SELECT relowner FROM pg_class WHERE oid = TG_RELID), 'waybill.deleted_keys', 'INSERT')
        OR EXISTS (SELECT FROM waybill.tables WHERE (schema_name, table_name) = (TG_TABLE_SCHEMA, TG_TABLE_NAME))
    THEN
        INSERT INTO waybill.deleted_keys (schema_name, table_name, keys)
        SELECT TG_TABLE_SCHEMA, TG_ARGV[0], (SELECT jsonb_object_agg(name, d.doc->name) FROM unnest(TG_ARGV[1:]) name)
        FROM (SELECT to_jsonb(deleted.*) AS doc FROM deleted) d;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- Runs and schedules.
ALTER TABLE waybill.runs ADD has_crashed boolean NOT NULL DEFAULT false;

-- The latest error of each activity that has had one. Temporal's history has only the redacted text.
CREATE TABLE waybill.step_errors (
    run_id       bigint NOT NULL REFERENCES waybill.runs ON DELETE CASCADE,
    activity_id  text NOT NULL,
    message      text NOT NULL,
    redacted     text NOT NULL,
    repeat_count integer NOT NULL DEFAULT 1,
    failed_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run_id, activity_id)
);

-- Origins.

-- What a download showed about a remote zip archive, or about a remote file that no table takes.
CREATE TABLE waybill.cached_downloads (
    schema_name text NOT NULL,
    location    text NOT NULL,
    entry       json NOT NULL,
    PRIMARY KEY (schema_name, location)
);

-- The files that a run moves after it has published.
CREATE TABLE waybill.staged_archives (
    run_id bigint NOT NULL,
    batch  integer NOT NULL,
    files  json NOT NULL,
    PRIMARY KEY (run_id, batch)
);

ALTER TABLE waybill.staged_fetches
    ADD total_bytes bigint NOT NULL DEFAULT 0,
    ADD done_bytes  bigint NOT NULL DEFAULT 0;

-- Console.

CREATE TABLE waybill.tokens (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL,
    -- The SHA-256 of the secret, which is not stored.
    secret_hash bytea NOT NULL UNIQUE,
    role        text NOT NULL,
    -- These three are empty where the token has no such restriction.
    pipeline    text NOT NULL,
    schema_name text NOT NULL,
    sender      text NOT NULL,
    created_by  text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    revoked_at  timestamptz
);

-- The URL that each of the commands up and serve last served the console at, for login links.
CREATE TABLE waybill.console_urls (
    command text PRIMARY KEY,
    url     text NOT NULL
);

-- What was done through the console, and by whom.
CREATE TABLE waybill.actions (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline    text NOT NULL,
    schema_name text NOT NULL,
    actor       text NOT NULL,
    description text NOT NULL,
    -- Empty for an action that starts no run.
    run_name    text NOT NULL,
    taken_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON waybill.actions (schema_name, id);
CREATE INDEX ON waybill.actions (run_name);

-- The files received through the console. One is queued until finished_at is set.
CREATE TABLE waybill.uploads (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline    text NOT NULL,
    schema_name text NOT NULL,
    sender      text NOT NULL,
    location    text NOT NULL,
    sha256      text NOT NULL,
    size        bigint NOT NULL,
    -- NULL once the bytes are no longer needed here.
    blob_id     bigint REFERENCES waybill.blobs,
    token_id    bigint NOT NULL,
    actor       text NOT NULL,
    is_from_sender boolean NOT NULL,
    run_name    text NOT NULL,
    -- Empty unless its run ended without publishing.
    error       text NOT NULL DEFAULT '',
    -- The first rejected records of a file that is held.
    held_rejects json,
    received_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON waybill.uploads (schema_name, sender, id);
CREATE INDEX ON waybill.uploads (token_id, received_at);
CREATE INDEX ON waybill.uploads (id) WHERE finished_at IS NULL;
CREATE INDEX ON waybill.uploads (blob_id) WHERE blob_id IS NOT NULL;

-- The results of the sections of a run's report. The rest of the report is rendered from its steps.
CREATE TABLE waybill.reports (
    run_id   bigint PRIMARY KEY REFERENCES waybill.runs ON DELETE CASCADE,
    sections json NOT NULL
);

CREATE INDEX ON waybill.files (schema_name, sender, id);
CREATE INDEX ON waybill.rejects (schema_name, file_id DESC, line) WHERE closed_at IS NULL;
CREATE INDEX ON waybill.rejects (schema_name, md5(cause), file_id DESC, line) WHERE closed_at IS NULL;
-- Every text under which a reject's key can be looked up. store.BuildRejectHasValueSQL repeats this expression.
CREATE INDEX ON waybill.rejects USING gin ((jsonb_path_query_array(keys, '$.*') || jsonb_path_query_array(faults::jsonb, '$[*].value')
    || jsonb_path_query_array(coalesce(fix, '{}'), '$.*.text')));

-- The number of open rejects, which triggers maintain, so that a status need not count them.
CREATE TABLE waybill.reject_counts (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    sender      text NOT NULL,
    cause       text NOT NULL,
    open_count  bigint NOT NULL
);
CREATE UNIQUE INDEX ON waybill.reject_counts (schema_name, table_name, sender, md5(cause));
INSERT INTO waybill.reject_counts SELECT f.schema_name, f.table_name, f.sender, cause, count(*)
FROM waybill.rejects r JOIN waybill.files f ON f.id = file_id WHERE closed_at IS NULL GROUP BY 1, 2, 3, 4;

-- Its argument is 1 if the transition table changed_rows has the new rows, and -1 if it has the old ones.
-- +goose StatementBegin
CREATE FUNCTION waybill.count_rejects() RETURNS trigger LANGUAGE plpgsql SET enable_nestloop = on AS $$
BEGIN
    INSERT INTO waybill.reject_counts AS c SELECT f.schema_name, f.table_name, f.sender, cause, sum(count) * TG_ARGV[0]::integer
    FROM (SELECT file_id, cause, count(*) FROM changed_rows WHERE closed_at IS NULL GROUP BY 1, 2) r,
        LATERAL (SELECT schema_name, table_name, sender FROM waybill.files WHERE id = file_id OFFSET 0) f GROUP BY 1, 2, 3, 4
    ON CONFLICT (schema_name, table_name, sender, md5(cause)) DO UPDATE SET open_count = c.open_count + excluded.open_count;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER count_inserted AFTER INSERT ON waybill.rejects REFERENCING NEW TABLE AS changed_rows EXECUTE FUNCTION waybill.count_rejects('1');
CREATE TRIGGER count_updated_new AFTER UPDATE ON waybill.rejects REFERENCING NEW TABLE AS changed_rows EXECUTE FUNCTION waybill.count_rejects('1');
CREATE TRIGGER count_updated_old AFTER UPDATE ON waybill.rejects REFERENCING OLD TABLE AS changed_rows EXECUTE FUNCTION waybill.count_rejects('-1');
CREATE TRIGGER count_deleted AFTER DELETE ON waybill.rejects REFERENCING OLD TABLE AS changed_rows EXECUTE FUNCTION waybill.count_rejects('-1');

-- +goose StatementBegin
CREATE FUNCTION waybill.move_reject_counts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO waybill.reject_counts AS c SELECT NEW.schema_name, NEW.table_name, s.name, cause, sum(sign)
    FROM waybill.rejects, (VALUES (OLD.sender, -1), (NEW.sender, 1)) s (name, sign)
    WHERE schema_name = NEW.schema_name AND file_id = NEW.id AND closed_at IS NULL GROUP BY s.name, cause
    ON CONFLICT (schema_name, table_name, sender, md5(cause)) DO UPDATE SET open_count = c.open_count + excluded.open_count;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER move_reject_counts AFTER UPDATE OF sender ON waybill.files FOR EACH ROW WHEN (OLD.sender <> NEW.sender)
    EXECUTE FUNCTION waybill.move_reject_counts();

-- Incremental storage.

-- A blob with a base_id stores its blocks as deltas. One with a series may be the base of that file's later versions.
ALTER TABLE waybill.blobs
    ADD size      bigint,
    ADD series    bigint,
    ADD base_id   bigint REFERENCES waybill.blobs,
    ADD stored_at timestamptz NOT NULL DEFAULT now();
DROP INDEX waybill.blobs_sha256_idx;
CREATE INDEX ON waybill.blobs (sha256, id);
CREATE INDEX ON waybill.blobs (series, id) WHERE series IS NOT NULL;
CREATE INDEX ON waybill.blobs (base_id) WHERE base_id IS NOT NULL;

-- bases lists the manifests to which a cached one refers, and which stay as long as it does.
ALTER TABLE waybill.cached_manifests ADD byte_count bigint, ADD bases jsonb;
UPDATE waybill.cached_manifests c SET byte_count = (SELECT coalesce(sum(length(data)), 0) FROM waybill.manifests m WHERE (m.delivery_id, m.run_id) = (c.delivery_id, c.run_id));
DROP INDEX waybill.manifests_run_id_idx;

-- What each derived table and export was last computed from.
CREATE TABLE waybill.computations (
    schema_name text NOT NULL,
    name        text NOT NULL,
    basis       text NOT NULL,
    version     text NOT NULL,
    result      json NOT NULL,
    PRIMARY KEY (schema_name, name)
);

-- Under a publication FOR ALL TABLES, a table without a primary key needs a replica identity for UPDATE and DELETE.
-- +goose StatementBegin
DO $$ DECLARE keyless regclass; BEGIN
    FOR keyless IN SELECT oid FROM pg_class c WHERE relnamespace = 'waybill'::regnamespace AND relkind = 'r' AND pg_has_role(relowner, 'USAGE')
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
    LOOP
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', keyless);
    END LOOP;
END $$;
-- +goose StatementEnd
