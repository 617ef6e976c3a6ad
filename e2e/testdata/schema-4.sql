SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA stored;
CREATE SCHEMA waybill;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE stored._waybill_history_sites (
    site text NOT NULL COLLATE pg_catalog."C",
    town text,
    _hash bigint,
    _updated_at timestamp with time zone,
    _file bigint,
    _line bigint,
    _waybill_valid_to timestamp with time zone
);
ALTER TABLE ONLY stored._waybill_history_sites REPLICA IDENTITY FULL;
CREATE TABLE stored.sites (
    site text NOT NULL COLLATE pg_catalog."C",
    town text,
    _hash bigint,
    _updated_at timestamp with time zone,
    _file bigint,
    _line bigint
)
WITH (fillfactor='96');
CREATE TABLE waybill.files (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    table_name text NOT NULL,
    path text NOT NULL,
    hash text,
    loaded_at timestamp with time zone DEFAULT now() NOT NULL,
    schema_name text NOT NULL,
    kind text NOT NULL,
    sender text DEFAULT ''::text NOT NULL,
    series text NOT NULL,
    sha256 text DEFAULT ''::text NOT NULL,
    blob_id bigint,
    as_of timestamp with time zone NOT NULL,
    status text NOT NULL,
    replaced_by bigint,
    loaded_in bigint,
    fresh_at timestamp with time zone DEFAULT now() NOT NULL,
    hold jsonb,
    decision jsonb,
    counts jsonb DEFAULT '{}'::jsonb NOT NULL,
    details json DEFAULT '{}'::json NOT NULL
);
CREATE VIEW stored.sites_history AS
 SELECT versions.site,
    versions.town,
    versions.valid_from,
    versions.valid_to,
    versions._file,
    versions._line
   FROM ( SELECT v.site,
            v.town,
            v.valid_from,
            v.valid_to,
            v._file,
            v._line
           FROM ( SELECT t.site,
                    t.town,
                    COALESCE(f.as_of, t._updated_at) AS valid_from,
                    NULL::timestamp with time zone AS valid_to,
                    t._file,
                    t._line
                   FROM (stored.sites t
                     LEFT JOIN waybill.files f ON ((f.id = t._file)))
                  WHERE true
                UNION ALL
                 SELECT t.site,
                    t.town,
                    COALESCE(f.as_of, t._updated_at) AS valid_from,
                    t._waybill_valid_to AS valid_to,
                    t._file,
                    t._line
                   FROM (stored._waybill_history_sites t
                     LEFT JOIN waybill.files f ON ((f.id = t._file)))
                  WHERE true) v
          WHERE ((v.valid_to IS NULL) OR (v.valid_from < v.valid_to))) versions;
CREATE FUNCTION stored.sites_as_of(timestamp with time zone) RETURNS SETOF stored.sites_history
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$SELECT * FROM "stored"."sites_history" WHERE valid_from OPERATOR(pg_catalog.<=) $1 AND (valid_to OPERATOR(pg_catalog.>) $1 OR valid_to IS NULL)$_$;
CREATE TABLE stored._waybill_history_stock (
    sku text NOT NULL COLLATE pg_catalog."C",
    site text,
    qty bigint,
    _hash bigint,
    _updated_at timestamp with time zone,
    _file bigint,
    _line bigint,
    _waybill_valid_to timestamp with time zone
);
ALTER TABLE ONLY stored._waybill_history_stock REPLICA IDENTITY FULL;
CREATE TABLE stored.stock (
    sku text NOT NULL COLLATE pg_catalog."C",
    site text,
    qty bigint,
    _hash bigint,
    _updated_at timestamp with time zone,
    removed_at timestamp with time zone,
    _file bigint,
    _line bigint
)
WITH (fillfactor='96');
CREATE TABLE stored.stock_orphans (
    sku text NOT NULL COLLATE pg_catalog."C",
    site text,
    qty bigint,
    _hash bigint,
    _updated_at timestamp with time zone,
    removed_at timestamp with time zone,
    _file bigint,
    _line bigint,
    reason text,
    first_seen timestamp with time zone DEFAULT now(),
    raw_record text
);
CREATE VIEW stored.stock_history AS
 SELECT versions.sku,
    versions.site,
    versions.qty,
    versions.valid_from,
    versions.valid_to,
    versions._file,
    versions._line
   FROM ( SELECT v.sku,
            v.site,
            v.qty,
            v.valid_from,
            v.valid_to,
            v._file,
            v._line
           FROM ( SELECT t.sku,
                    t.site,
                    t.qty,
                    COALESCE(f.as_of, t._updated_at) AS valid_from,
                    t.removed_at AS valid_to,
                    t._file,
                    t._line
                   FROM (stored.stock t
                     LEFT JOIN waybill.files f ON ((f.id = t._file)))
                  WHERE (NOT (EXISTS ( SELECT
                           FROM stored.stock_orphans o
                          WHERE (o.sku = t.sku))))
                UNION ALL
                 SELECT t.sku,
                    t.site,
                    t.qty,
                    COALESCE(f.as_of, t._updated_at) AS valid_from,
                    t._waybill_valid_to AS valid_to,
                    t._file,
                    t._line
                   FROM (stored._waybill_history_stock t
                     LEFT JOIN waybill.files f ON ((f.id = t._file)))
                  WHERE true) v
          WHERE ((v.valid_to IS NULL) OR (v.valid_from < v.valid_to))) versions;
CREATE FUNCTION stored.stock_as_of(timestamp with time zone) RETURNS SETOF stored.stock_history
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$SELECT * FROM "stored"."stock_history" WHERE valid_from OPERATOR(pg_catalog.<=) $1 AND (valid_to OPERATOR(pg_catalog.>) $1 OR valid_to IS NULL)$_$;
CREATE FUNCTION waybill.count_rejects() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_nestloop TO 'on'
    AS $$
BEGIN
    INSERT INTO waybill.reject_counts AS c SELECT f.schema_name, f.table_name, f.sender, cause, sum(count) * TG_ARGV[0]::integer
    FROM (SELECT file_id, cause, count(*) FROM changed_rows WHERE closed_at IS NULL GROUP BY 1, 2) r,
        LATERAL (SELECT schema_name, table_name, sender FROM waybill.files WHERE id = file_id OFFSET 0) f GROUP BY 1, 2, 3, 4
    ON CONFLICT (schema_name, table_name, sender, md5(cause)) DO UPDATE SET open_count = c.open_count + excluded.open_count;
    RETURN NULL;
END $$;
CREATE FUNCTION waybill.forget_source() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF current_setting('session_replication_role') = 'replica' AND current_query() IS NULL THEN
        RETURN NEW;
    END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], NULL, TG_ARGV[1], now(), '_line', NULL,
        '_file', CASE TG_OP WHEN 'UPDATE' THEN OLD._file END));
END $$;
CREATE FUNCTION waybill.move_reject_counts() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO waybill.reject_counts AS c SELECT NEW.schema_name, NEW.table_name, s.name, cause, sum(sign)
    FROM waybill.rejects, (VALUES (OLD.sender, -1), (NEW.sender, 1)) s (name, sign)
    WHERE schema_name = NEW.schema_name AND file_id = NEW.id AND closed_at IS NULL GROUP BY s.name, cause
    ON CONFLICT (schema_name, table_name, sender, md5(cause)) DO UPDATE SET open_count = c.open_count + excluded.open_count;
    RETURN NULL;
END $$;
CREATE FUNCTION waybill.note_deletion() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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
CREATE FUNCTION waybill.note_edit() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF TG_NARGS > 0 AND (current_setting('session_replication_role') <> 'replica' OR current_query() IS NOT NULL) THEN
        INSERT INTO waybill.edits (schema_name, table_name, operation)
        VALUES (TG_TABLE_SCHEMA, TG_ARGV[0], CASE TG_TABLE_NAME WHEN TG_ARGV[0] THEN TG_OP END);
    END IF;
    RETURN NULL;
END $$;
CREATE TABLE stored.moves (
    sku text,
    day date,
    _file bigint,
    _line bigint
);
ALTER TABLE ONLY stored.moves REPLICA IDENTITY FULL;
CREATE TABLE waybill.rejects (
    id bigint NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    hash text NOT NULL,
    file_id bigint NOT NULL,
    line bigint NOT NULL,
    raw text NOT NULL,
    cause text NOT NULL,
    message text NOT NULL,
    faults json NOT NULL,
    keys jsonb NOT NULL,
    record json NOT NULL,
    fix jsonb,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    closed_at timestamp with time zone,
    closed_as text,
    sender text,
    closed_by bigint,
    fix_ended_by bigint,
    fix_key bigint
);
CREATE VIEW stored.stock_log AS
 SELECT r.hash,
    COALESCE((r.keys ->> 'sku'::text), ( SELECT NULLIF((f.value ->> 'value'::text), ''::text) AS "nullif"
           FROM json_array_elements(r.faults) f(value)
          WHERE ((f.value ->> 'column'::text) = 'sku'::text)
         LIMIT 1)) AS sku,
    r.message AS error_log,
    r.created_at,
    r.closed_at,
    files.path AS _file,
    r.line AS _line
   FROM (waybill.rejects r
     JOIN waybill.files ON ((files.id = r.file_id)))
  WHERE ((r.schema_name = 'stored'::text) AND (r.table_name = 'stock'::text));
CREATE TABLE stored.totals (
    site text,
    qty numeric
);
ALTER TABLE ONLY stored.totals REPLICA IDENTITY FULL;
CREATE TABLE waybill.actions (
    id bigint NOT NULL,
    pipeline text NOT NULL,
    schema_name text NOT NULL,
    actor text NOT NULL,
    description text NOT NULL,
    run_name text NOT NULL,
    taken_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE waybill.actions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waybill.actions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE waybill.additions (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    basis text NOT NULL,
    last_run bigint NOT NULL,
    rows bigint NOT NULL,
    whole_rows bigint NOT NULL
);
CREATE TABLE waybill.blob_blocks (
    blob_id bigint NOT NULL,
    block integer NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY waybill.blob_blocks ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE waybill.blobs (
    id bigint NOT NULL,
    sha256 text NOT NULL,
    run_id bigint NOT NULL,
    size bigint,
    series bigint,
    base_id bigint,
    stored_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE SEQUENCE waybill.blob_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE waybill.blob_ids OWNED BY waybill.blobs.id;
CREATE TABLE waybill.cached_downloads (
    schema_name text NOT NULL,
    location text NOT NULL,
    entry json NOT NULL
);
CREATE TABLE waybill.cached_manifests (
    delivery_id bigint NOT NULL,
    run_id bigint NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    byte_count bigint,
    bases jsonb
);
CREATE TABLE waybill.computations (
    schema_name text NOT NULL,
    name text NOT NULL,
    basis text NOT NULL,
    version text NOT NULL,
    result json NOT NULL
);
CREATE TABLE waybill.console_urls (
    command text NOT NULL,
    url text NOT NULL
);
CREATE TABLE waybill.deleted_keys (
    id bigint NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    keys jsonb NOT NULL
);
ALTER TABLE waybill.deleted_keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waybill.deleted_keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE waybill.runs (
    id bigint NOT NULL,
    name text NOT NULL,
    execution text NOT NULL,
    pipeline text NOT NULL,
    schema_name text NOT NULL,
    definition jsonb NOT NULL,
    status text DEFAULT 'running'::text NOT NULL,
    published boolean DEFAULT false NOT NULL,
    made_schema boolean DEFAULT false NOT NULL,
    error text,
    failure jsonb,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    has_crashed boolean DEFAULT false NOT NULL
);
CREATE VIEW waybill.deliveries AS
 SELECT f.id,
    f.schema_name,
    f.table_name,
    f.sender,
    f.path AS location,
    (f.details ->> 'sheet'::text) AS sheet,
        CASE
            WHEN (length(f.sha256) = 64) THEN f.sha256
            ELSE NULL::text
        END AS sha256,
    ((f.details ->> 'size'::text))::bigint AS size,
    (f.blob_id IS NOT NULL) AS retained,
    f.as_of,
    f.loaded_at AS received_at,
    r.name AS run,
    f.status,
        CASE
            WHEN (f.status = ANY (ARRAY['held'::text, 'pending'::text])) THEN (f.hold ->> 'message'::text)
            WHEN (f.status = 'superseded'::text) THEN ('superseded by delivery '::text || f.replaced_by)
            ELSE NULLIF((f.decision ->> 'reason'::text), ''::text)
        END AS reason,
    (f.decision ->> 'actor'::text) AS decided_by,
    ((f.decision ->> 'time'::text))::timestamp with time zone AS decided_at,
    c.read,
    c.inserted,
    c.updated,
    c.unchanged,
    c.duplicate,
    c.filtered,
    c.rejected,
    c.orphaned,
    c.removed
   FROM (waybill.files f
     LEFT JOIN waybill.runs r ON ((r.id = f.run_id))),
    LATERAL jsonb_to_record(f.counts) c(read bigint, inserted bigint, updated bigint, unchanged bigint, duplicate bigint, filtered bigint, rejected bigint, orphaned bigint, removed bigint);
CREATE TABLE waybill.edits (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    noticed boolean DEFAULT false NOT NULL,
    operation text
);
ALTER TABLE ONLY waybill.edits REPLICA IDENTITY FULL;
CREATE SEQUENCE waybill.file_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE waybill.freshness_rules (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    layout text NOT NULL,
    rule jsonb NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE waybill.jobs (
    name text NOT NULL,
    definition jsonb NOT NULL,
    saved_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE waybill.late_senders (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    sender text NOT NULL
);
ALTER TABLE ONLY waybill.late_senders REPLICA IDENTITY FULL;
CREATE TABLE waybill.ledger (
    run_id bigint NOT NULL,
    table_name text NOT NULL,
    files integer NOT NULL,
    files_skipped integer NOT NULL,
    read bigint NOT NULL,
    inserted bigint NOT NULL,
    updated bigint NOT NULL,
    unchanged bigint NOT NULL,
    duplicate bigint NOT NULL,
    filtered bigint NOT NULL,
    rejected bigint NOT NULL,
    orphaned bigint NOT NULL,
    removed bigint NOT NULL,
    adopted bigint NOT NULL,
    restored bigint DEFAULT 0 NOT NULL,
    fixed bigint DEFAULT 0 NOT NULL,
    unretained bigint DEFAULT 0 NOT NULL,
    CONSTRAINT ledger_check CHECK ((read = ((((((inserted + updated) + unchanged) + duplicate) + filtered) + rejected) + orphaned)))
);
CREATE TABLE waybill.listed_groups (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    hash bigint NOT NULL,
    name text NOT NULL,
    delivery_id bigint NOT NULL
);
CREATE TABLE waybill.locations (
    schema_name text NOT NULL,
    location text NOT NULL,
    table_name text NOT NULL,
    sheet text NOT NULL,
    delivery_id bigint NOT NULL,
    version text NOT NULL,
    size bigint NOT NULL,
    mod_time timestamp with time zone NOT NULL,
    received_at timestamp with time zone NOT NULL
);
CREATE TABLE waybill.manifests (
    delivery_id bigint NOT NULL,
    run_id bigint NOT NULL,
    first_line bigint NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY waybill.manifests ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE waybill.migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE waybill.migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME waybill.migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE waybill.reject_counts (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    sender text NOT NULL,
    cause text NOT NULL,
    open_count bigint NOT NULL
);
ALTER TABLE ONLY waybill.reject_counts REPLICA IDENTITY FULL;
ALTER TABLE waybill.rejects ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waybill.rejects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE waybill.reports (
    run_id bigint NOT NULL,
    sections json NOT NULL
);
ALTER TABLE waybill.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waybill.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE waybill.staged_archives (
    run_id bigint NOT NULL,
    batch integer NOT NULL,
    files json NOT NULL
);
CREATE TABLE waybill.staged_chunks (
    run_id bigint NOT NULL,
    table_name text NOT NULL,
    chunk integer NOT NULL,
    pieces json NOT NULL,
    data bytea,
    rows bigint,
    tallies json
);
ALTER TABLE ONLY waybill.staged_chunks ALTER COLUMN pieces SET STORAGE EXTERNAL;
ALTER TABLE ONLY waybill.staged_chunks ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE waybill.staged_deliveries (
    run_id bigint NOT NULL,
    table_name text NOT NULL,
    plan json NOT NULL,
    files json NOT NULL
);
ALTER TABLE ONLY waybill.staged_deliveries ALTER COLUMN files SET STORAGE EXTERNAL;
CREATE TABLE waybill.staged_fetches (
    run_id bigint NOT NULL,
    batch integer NOT NULL,
    request json NOT NULL,
    result json,
    total_bytes bigint DEFAULT 0 NOT NULL,
    done_bytes bigint DEFAULT 0 NOT NULL
);
ALTER TABLE ONLY waybill.staged_fetches ALTER COLUMN request SET STORAGE EXTERNAL;
ALTER TABLE ONLY waybill.staged_fetches ALTER COLUMN result SET STORAGE EXTERNAL;
CREATE TABLE waybill.staged_refusals (
    run_id bigint NOT NULL,
    table_name text NOT NULL,
    location text NOT NULL,
    sheet text NOT NULL,
    sha256 text NOT NULL,
    hold jsonb NOT NULL
);
CREATE TABLE waybill.staged_rejects (
    file_id bigint NOT NULL,
    run_id bigint NOT NULL,
    line bigint NOT NULL,
    hash text NOT NULL,
    raw text NOT NULL,
    cause text NOT NULL,
    message text NOT NULL,
    faults json NOT NULL,
    keys json NOT NULL,
    record json NOT NULL,
    fix_id bigint
);
ALTER TABLE ONLY waybill.staged_rejects REPLICA IDENTITY FULL;
CREATE TABLE waybill.step_errors (
    run_id bigint NOT NULL,
    activity_id text NOT NULL,
    message text NOT NULL,
    redacted text NOT NULL,
    repeat_count integer DEFAULT 1 NOT NULL,
    failed_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE waybill.steps (
    run_id bigint NOT NULL,
    round integer NOT NULL,
    name text NOT NULL,
    chunk integer NOT NULL,
    attempt integer NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    result jsonb NOT NULL,
    account jsonb NOT NULL
);
CREATE TABLE waybill.tables (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    state json NOT NULL,
    revised_in bigint DEFAULT 0 NOT NULL,
    is_defined boolean DEFAULT true NOT NULL
);
CREATE TABLE waybill.tokens (
    id bigint NOT NULL,
    name text NOT NULL,
    secret_hash bytea NOT NULL,
    role text NOT NULL,
    pipeline text NOT NULL,
    schema_name text NOT NULL,
    sender text NOT NULL,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone
);
ALTER TABLE waybill.tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waybill.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE waybill.uploads (
    id bigint NOT NULL,
    pipeline text NOT NULL,
    schema_name text NOT NULL,
    sender text NOT NULL,
    location text NOT NULL,
    sha256 text NOT NULL,
    size bigint NOT NULL,
    blob_id bigint,
    token_id bigint NOT NULL,
    actor text NOT NULL,
    is_from_sender boolean NOT NULL,
    run_name text NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    held_rejects json,
    received_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone
);
ALTER TABLE waybill.uploads ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waybill.uploads_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO stored._waybill_history_sites VALUES ('n', 'North', -9113940916399278853, '2027-01-08 17:43:26.193182+00', 1, 2, '2027-01-08 17:43:27.707587+00');
INSERT INTO stored._waybill_history_sites VALUES ('n', 'Nord', -4278752181379674912, '2027-01-08 17:43:27.707587+00', 4, 2, '2027-01-08 17:43:28.861607+00');
INSERT INTO stored.moves VALUES ('A', '2025-01-31', 3, 2);
INSERT INTO stored.sites VALUES ('n', 'North', -9113940916399278853, '2027-01-08 17:43:28.861607+00', 5, 2);
INSERT INTO stored.stock VALUES ('A', 'n', 1, -4421980062992692438, '2027-01-08 17:43:26.193182+00', NULL, 2, 2);
INSERT INTO stored.stock VALUES ('E', 'n', 5, 6851893250116087535, '2027-01-08 17:43:26.193182+00', NULL, 2, 6);
INSERT INTO stored.stock VALUES ('B', 'n', 2, 8390301470322125242, '2027-01-08 17:43:26.946764+00', NULL, 2, 3);
INSERT INTO stored.stock_orphans VALUES ('C', 's', 3, 4036972696656878204, '2027-01-08 17:43:26.193182+00', NULL, 2, 4, 'its site is not in sites', '2027-01-08 17:43:26.355519+00', 'C,s,3');
INSERT INTO stored.totals VALUES ('n', 8);
INSERT INTO waybill.blob_blocks VALUES (1, 0, '\x28b52ffd0400a90000736b752c6461790a412c33312f30312f323032350a4b347722');
INSERT INTO waybill.blob_blocks VALUES (2, 0, '\x28b52ffd0400910000736974652c746f776e0a6e2c4e6f7274680ad5cc518a');
INSERT INTO waybill.blob_blocks VALUES (3, 0, '\x28b52ffd0400690100736b752c736974652c7174790a412c6e2c310a422c6e2c74776f0a432c732c330a442c6e2c3f0a452c6e2c350a59e7bc23');
INSERT INTO waybill.blob_blocks VALUES (4, 0, '\x28b52ffd0400890000736974652c746f776e0a6e2c4e6f72640a70c67ad2');
INSERT INTO waybill.blobs VALUES (1, '45d7e86ff745621783851bead3bacc5c820baae5c211af24b544de794d30ffb8', 1, 21, NULL, NULL, '2027-01-08 17:43:26.210037+00');
INSERT INTO waybill.blobs VALUES (2, 'eb06aee4409460507cb874f44b0bc2ba957ea9833f59cd4d7e237d153c434577', 1, 18, NULL, NULL, '2027-01-08 17:43:26.210037+00');
INSERT INTO waybill.blobs VALUES (3, '59281d1d88f6d6dedeb49d886c0c8be7a5243709eca8e2bb902813fb5665622d', 1, 45, NULL, NULL, '2027-01-08 17:43:26.210037+00');
INSERT INTO waybill.blobs VALUES (4, 'becf11eee7418462663dec160910e35d7bb4f118551f9dffa11276c5c4cc42cd', 3, 17, NULL, NULL, '2027-01-08 17:43:27.737999+00');
INSERT INTO waybill.cached_manifests VALUES (5, 4, 'stored', 'sites', 25, NULL);
INSERT INTO waybill.computations VALUES ('stored', 'file totals.csv', '39bf95cc1899907d7c158890aabefcd3', '13:1799430207232171620:1799430207232171620:11824426', '1');
INSERT INTO waybill.computations VALUES ('stored', 'table totals', '8d8078dbd2414e019e653139ea7ef3c0', '73cca2e1b48d9b25d702b7ea29754635', '{"rows":1,"changed":false}');
INSERT INTO waybill.files VALUES (1, 1, 'sites', '/data/in/sites.csv', NULL, '2027-01-08 17:43:26.355519+00', 'stored', 'file', '', '/data/in/sites.csv', 'eb06aee4409460507cb874f44b0bc2ba957ea9833f59cd4d7e237d153c434577', 2, '2027-01-08 17:43:26.193182+00', 'loaded', NULL, 1, '2027-01-08 17:43:26.355519+00', NULL, NULL, '{"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}', '{"size":18,"mod_time":"2027-01-08T17:43:25.793476Z","root":"/data/in","layout":"default","fingerprint":"904cfa58018239ef157d55185f27de6e","final_newline":true}');
INSERT INTO waybill.files VALUES (2, 1, 'stock', '/data/in/stock.csv', NULL, '2027-01-08 17:43:26.355519+00', 'stored', 'file', '', '/data/in/stock.csv', '59281d1d88f6d6dedeb49d886c0c8be7a5243709eca8e2bb902813fb5665622d', 3, '2027-01-08 17:43:26.193182+00', 'loaded', NULL, 1, '2027-01-08 17:43:26.355519+00', NULL, NULL, '{"read": 5, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 2, "orphaned": 1, "rejected": 2, "duplicate": 0, "unchanged": 0, "files_skipped": 0}', '{"size":45,"mod_time":"2027-01-08T17:43:25.793567Z","root":"/data/in","layout":"default","fingerprint":"71c8288ed83dbc7ffb9cf63ab7f5db74","final_newline":true,"groups":"eRYeMmDLKtm9Y0wL8vxKuw=="}');
INSERT INTO waybill.files VALUES (3, 1, 'moves', '/data/in/moves.csv', NULL, '2027-01-08 17:43:26.355519+00', 'stored', 'file', '', '/data/in/moves.csv', '45d7e86ff745621783851bead3bacc5c820baae5c211af24b544de794d30ffb8', 1, '2027-01-08 17:43:26.193182+00', 'loaded', NULL, 1, '2027-01-08 17:43:26.355519+00', NULL, NULL, '{"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}', '{"size":21,"mod_time":"2027-01-08T17:43:25.793614Z","root":"/data/in","layout":"default","fingerprint":"cba40ca39809cc0205ab7a8ad45cf225","conventions":{"day":"dmy"},"evidence":{"day":{"reversed":{"value":"31/01/2025","line":2}}},"final_newline":true}');
INSERT INTO waybill.files VALUES (4, 3, 'sites', '/data/in/sites.csv', NULL, '2027-01-08 17:43:28.003778+00', 'stored', 'file', '', '/data/in/sites.csv', 'becf11eee7418462663dec160910e35d7bb4f118551f9dffa11276c5c4cc42cd', 4, '2027-01-08 17:43:27.707587+00', 'loaded', NULL, 3, '2027-01-08 17:43:28.003778+00', NULL, NULL, '{"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 1, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}', '{"size":17,"mod_time":"2027-01-08T17:43:27.347765Z","root":"/data/in","layout":"default","fingerprint":"904cfa58018239ef157d55185f27de6e","final_newline":true}');
INSERT INTO waybill.files VALUES (5, 4, 'sites', '/data/in/sites.csv', NULL, '2027-01-08 17:43:29.234505+00', 'stored', 'file', '', '/data/in/sites.csv', 'eb06aee4409460507cb874f44b0bc2ba957ea9833f59cd4d7e237d153c434577', 2, '2027-01-08 17:43:28.861607+00', 'loaded', NULL, 4, '2027-01-08 17:43:29.234505+00', NULL, NULL, '{"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 1, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}', '{"size":18,"mod_time":"2027-01-08T17:43:28.415765Z","root":"/data/in","layout":"default","fingerprint":"904cfa58018239ef157d55185f27de6e","final_newline":true}');
INSERT INTO waybill.jobs VALUES ('stored-4e49285783dc', '{"out": "/data/waybill-out/stored", "name": "stored-4e49285783dc", "spec": {"name": "stored", "tables": [{"key": ["site"], "mode": "upsert", "name": "sites", "files": ["sites*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "site", "type": "text"}, {"name": "town", "type": "text"}], "layouts": [{"name": "default"}], "bookkeeping": {"hash": "_hash", "updated_at": "_updated_at"}}, {"key": ["sku"], "mode": "upsert", "name": "stock", "files": ["stock*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "site", "type": "text"}, {"name": "qty", "type": "integer"}], "layouts": [{"name": "default"}], "orphans": "stock_orphans", "references": [{"table": "sites", "columns": ["site"]}], "bookkeeping": {"hash": "_hash", "removed_at": "removed_at", "updated_at": "_updated_at"}, "complete_for": ["site"], "rejects_view": "stock_log"}, {"mode": "", "name": "moves", "files": ["moves*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "day", "type": "date"}], "layouts": [{"name": "default"}], "bookkeeping": {}}], "derived": [{"sql": "SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site", "name": "totals"}], "version": 1}, "replay": {"file": "/data/fix.csv", "fixes": [{"line": 2, "cells": {"qty": {"text": "2", "typed": true}}, "reject": 1}]}, "schema": "stored", "reading": {}}', '2027-01-08 17:43:26.869543+00');
INSERT INTO waybill.jobs VALUES ('stored-4ffe875499e2', '{"out": "/data/waybill-out/stored", "file": "/data/stored.yaml", "name": "stored-4ffe875499e2", "spec": {"name": "stored", "tables": [{"key": ["site"], "mode": "upsert", "name": "sites", "files": ["sites*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "site", "type": "text"}, {"name": "town", "type": "text"}], "layouts": [{"name": "default"}], "bookkeeping": {"hash": "_hash", "updated_at": "_updated_at"}}, {"key": ["sku"], "mode": "upsert", "name": "stock", "files": ["stock*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "site", "type": "text"}, {"name": "qty", "type": "integer"}], "layouts": [{"name": "default"}], "orphans": "stock_orphans", "references": [{"table": "sites", "columns": ["site"]}], "bookkeeping": {"hash": "_hash", "removed_at": "removed_at", "updated_at": "_updated_at"}, "complete_for": ["site"], "rejects_view": "stock_log"}, {"mode": "", "name": "moves", "files": ["moves*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "day", "type": "date"}], "layouts": [{"name": "default"}], "bookkeeping": {}}], "derived": [{"sql": "SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site", "name": "totals"}], "version": 1}, "paths": ["/data/in"], "schema": "stored", "reading": {}}', '2027-01-08 17:43:28.794217+00');
INSERT INTO waybill.ledger VALUES (1, 'sites', 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (1, 'stock', 1, 0, 5, 2, 0, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (1, 'moves', 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (2, 'sites', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (2, 'stock', 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0);
INSERT INTO waybill.ledger VALUES (2, 'moves', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (3, 'sites', 1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (3, 'stock', 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (3, 'moves', 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (4, 'sites', 1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (4, 'stock', 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.ledger VALUES (4, 'moves', 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO waybill.locations VALUES ('stored', '/data/in/stock.csv', 'stock', '', 2, '45:1799430205793567156:1799430205793567156:11824173', 45, '2027-01-08 17:43:25.793567+00', '2027-01-08 17:43:26.355519+00');
INSERT INTO waybill.locations VALUES ('stored', '/data/in/moves.csv', 'moves', '', 3, '21:1799430205793614836:1799430205793614836:11824174', 21, '2027-01-08 17:43:25.793614+00', '2027-01-08 17:43:26.355519+00');
INSERT INTO waybill.locations VALUES ('stored', '/data/in/sites.csv', 'sites', '', 5, '18:1799430208415765256:1799430208415765256:11824417', 18, '2027-01-08 17:43:28.415765+00', '2027-01-08 17:43:29.234505+00');
INSERT INTO waybill.manifests VALUES (5, 4, 2, '\x24e724823c00cc0da2d92acb60321e1679fb741f3606c78481');
INSERT INTO waybill.migrations VALUES (1, 0, true, '2027-01-08 17:43:25.877953');
INSERT INTO waybill.migrations VALUES (2, 1, true, '2027-01-08 17:43:25.883913');
INSERT INTO waybill.migrations VALUES (3, 2, true, '2027-01-08 17:43:25.908802');
INSERT INTO waybill.migrations VALUES (4, 3, true, '2027-01-08 17:43:25.916653');
INSERT INTO waybill.migrations VALUES (5, 4, true, '2027-01-08 17:43:25.961121');
INSERT INTO waybill.reject_counts VALUES ('stored', 'stock', '', 'qty is not a whole number', 1);
INSERT INTO waybill.rejects OVERRIDING SYSTEM VALUE VALUES (2, 'stored', 'stock', 'a566ade3692de002695ae0e7836fc3ba', 2, 5, 'D,n,?', 'qty is not a whole number', 'qty is "?", which is not a whole number', '[{"column":"qty","value":"?","rule":"is not a whole number","message":"qty is \"?\", which is not a whole number"}]', '{"sku": "D", "site": "n"}', '{"layout":"default","cells":{"qty":{"text":"?"},"site":{"text":"n"},"sku":{"text":"D"}}}', NULL, '2027-01-08 17:43:26.355519+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO waybill.rejects OVERRIDING SYSTEM VALUE VALUES (1, 'stored', 'stock', '49152d8994302b0a26d44834e4f31ddd', 2, 3, 'B,n,two', 'qty is not a whole number', 'qty is "two", which is not a whole number', '[{"column":"qty","value":"two","rule":"is not a whole number","message":"qty is \"two\", which is not a whole number"}]', '{"sku": "B", "site": "n"}', '{"layout":"default","cells":{"qty":{"text":"two"},"site":{"text":"n"},"sku":{"text":"B"}}}', '{"qty": {"text": "2", "typed": true}}', '2027-01-08 17:43:26.355519+00', '2027-01-08 17:43:27.097253+00', 'fixed', '', NULL, NULL, 4874662050289078243);
INSERT INTO waybill.runs OVERRIDING SYSTEM VALUE VALUES (4, 'stored-20270108-174328-opkt', '01a2f665-fd27-78f6-af61-fee1087df08d', 'stored', 'stored', '{"out": "/data/waybill-out/stored", "file": "/data/stored.yaml", "name": "stored-4ffe875499e2", "spec": {"name": "stored", "tables": [{"key": ["site"], "mode": "upsert", "name": "sites", "files": ["sites*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "site", "type": "text"}, {"name": "town", "type": "text"}], "layouts": [{"name": "default"}], "bookkeeping": {"hash": "_hash", "updated_at": "_updated_at"}}, {"key": ["sku"], "mode": "upsert", "name": "stock", "files": ["stock*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "site", "type": "text"}, {"name": "qty", "type": "integer"}], "layouts": [{"name": "default"}], "orphans": "stock_orphans", "references": [{"table": "sites", "columns": ["site"]}], "bookkeeping": {"hash": "_hash", "removed_at": "removed_at", "updated_at": "_updated_at"}, "complete_for": ["site"], "rejects_view": "stock_log"}, {"mode": "", "name": "moves", "files": ["moves*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "day", "type": "date"}], "layouts": [{"name": "default"}], "bookkeeping": {}}], "derived": [{"sql": "SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site", "name": "totals"}], "version": 1}, "paths": ["/data/in"], "schema": "stored", "reading": {}}', 'succeeded', true, false, NULL, NULL, '2027-01-08 17:43:28.861607+00', '2027-01-08 17:43:28.861305+00', '2027-01-08 17:43:29.413289+00', false);
INSERT INTO waybill.runs OVERRIDING SYSTEM VALUE VALUES (2, 'stored-20270108-174326-p7ab', '01a2f665-f5a8-73db-a424-b2df7cda2cc9', 'stored', 'stored', '{"out": "/data/waybill-out/stored", "name": "stored-4e49285783dc", "spec": {"name": "stored", "tables": [{"key": ["site"], "mode": "upsert", "name": "sites", "files": ["sites*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "site", "type": "text"}, {"name": "town", "type": "text"}], "layouts": [{"name": "default"}], "bookkeeping": {"hash": "_hash", "updated_at": "_updated_at"}}, {"key": ["sku"], "mode": "upsert", "name": "stock", "files": ["stock*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "site", "type": "text"}, {"name": "qty", "type": "integer"}], "layouts": [{"name": "default"}], "orphans": "stock_orphans", "references": [{"table": "sites", "columns": ["site"]}], "bookkeeping": {"hash": "_hash", "removed_at": "removed_at", "updated_at": "_updated_at"}, "complete_for": ["site"], "rejects_view": "stock_log"}, {"mode": "", "name": "moves", "files": ["moves*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "day", "type": "date"}], "layouts": [{"name": "default"}], "bookkeeping": {}}], "derived": [{"sql": "SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site", "name": "totals"}], "version": 1}, "replay": {"file": "/data/fix.csv", "fixes": [{"line": 2, "cells": {"qty": {"text": "2", "typed": true}}, "reject": 1}]}, "schema": "stored", "reading": {}}', 'succeeded', true, false, NULL, NULL, '2027-01-08 17:43:26.946764+00', '2027-01-08 17:43:26.946286+00', '2027-01-08 17:43:27.311195+00', false);
INSERT INTO waybill.runs OVERRIDING SYSTEM VALUE VALUES (1, 'stored-20270108-174326-4nlq', '01a2f665-f2d8-7a5c-9da9-9f4b36b6e95d', 'stored', 'stored', '{"out": "/data/waybill-out/stored", "file": "/data/stored.yaml", "name": "stored-4ffe875499e2", "spec": {"name": "stored", "tables": [{"key": ["site"], "mode": "upsert", "name": "sites", "files": ["sites*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "site", "type": "text"}, {"name": "town", "type": "text"}], "layouts": [{"name": "default"}], "bookkeeping": {"hash": "_hash", "updated_at": "_updated_at"}}, {"key": ["sku"], "mode": "upsert", "name": "stock", "files": ["stock*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "site", "type": "text"}, {"name": "qty", "type": "integer"}], "layouts": [{"name": "default"}], "orphans": "stock_orphans", "references": [{"table": "sites", "columns": ["site"]}], "bookkeeping": {"hash": "_hash", "removed_at": "removed_at", "updated_at": "_updated_at"}, "complete_for": ["site"], "rejects_view": "stock_log"}, {"mode": "", "name": "moves", "files": ["moves*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "day", "type": "date"}], "layouts": [{"name": "default"}], "bookkeeping": {}}], "derived": [{"sql": "SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site", "name": "totals"}], "version": 1}, "paths": ["/data/in"], "schema": "stored", "reading": {}}', 'succeeded', true, true, NULL, NULL, '2027-01-08 17:43:26.193182+00', '2027-01-08 17:43:26.192947+00', '2027-01-08 17:43:26.53199+00', false);
INSERT INTO waybill.runs OVERRIDING SYSTEM VALUE VALUES (3, 'stored-20270108-174327-t75k', '01a2f665-f8aa-74a0-a040-3f0347a58bdf', 'stored', 'stored', '{"out": "/data/waybill-out/stored", "file": "/data/stored.yaml", "name": "stored-4ffe875499e2", "spec": {"name": "stored", "tables": [{"key": ["site"], "mode": "upsert", "name": "sites", "files": ["sites*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "site", "type": "text"}, {"name": "town", "type": "text"}], "layouts": [{"name": "default"}], "bookkeeping": {"hash": "_hash", "updated_at": "_updated_at"}}, {"key": ["sku"], "mode": "upsert", "name": "stock", "files": ["stock*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "site", "type": "text"}, {"name": "qty", "type": "integer"}], "layouts": [{"name": "default"}], "orphans": "stock_orphans", "references": [{"table": "sites", "columns": ["site"]}], "bookkeeping": {"hash": "_hash", "removed_at": "removed_at", "updated_at": "_updated_at"}, "complete_for": ["site"], "rejects_view": "stock_log"}, {"mode": "", "name": "moves", "files": ["moves*"], "limits": {"removed": {"rows": 10, "percent": 50}, "rejected": {"rows": 10, "percent": 5}}, "columns": [{"name": "sku", "type": "text"}, {"name": "day", "type": "date"}], "layouts": [{"name": "default"}], "bookkeeping": {}}], "derived": [{"sql": "SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site", "name": "totals"}], "version": 1}, "paths": ["/data/in"], "schema": "stored", "reading": {}}', 'succeeded', true, false, NULL, NULL, '2027-01-08 17:43:27.707587+00', '2027-01-08 17:43:27.707268+00', '2027-01-08 17:43:28.29668+00', false);
INSERT INTO waybill.steps VALUES (1, 0, 'Extract', 0, 1, '2027-01-08 17:43:26.210037+00', '2027-01-08 17:43:26.237832+00', '{"tables": [{"table": "sites", "chunks": ["sites.csv"]}, {"table": "stock", "chunks": ["stock.csv"]}, {"table": "moves", "chunks": ["moves.csv"]}]}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Validate stock', 1, 1, '2027-01-08 17:43:26.255241+00', '2027-01-08 17:43:26.262019+00', '{"read": 5, "rejected": 2}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Validate sites', 1, 1, '2027-01-08 17:43:26.265704+00', '2027-01-08 17:43:26.273179+00', '{"read": 1, "rejected": 0}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Validate moves', 1, 1, '2027-01-08 17:43:26.269568+00', '2027-01-08 17:43:26.277066+00', '{"read": 1, "rejected": 0}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Reconcile moves', 0, 1, '2027-01-08 17:43:26.298454+00', '2027-01-08 17:43:26.315329+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Reconcile sites', 0, 1, '2027-01-08 17:43:26.292629+00', '2027-01-08 17:43:26.315777+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Reconcile stock', 0, 1, '2027-01-08 17:43:26.32867+00', '2027-01-08 17:43:26.342904+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Upsert', 0, 1, '2027-01-08 17:43:26.355519+00', '2027-01-08 17:43:26.438671+00', '{}', '{"tables": {"moves": {"read": 1, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "sites": {"read": 1, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "stock": {"read": 5, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 2, "orphaned": 1, "rejected": 2, "duplicate": 0, "unchanged": 0, "files_skipped": 0}}, "orphans": [{"rows": 1, "cause": "its site is not in sites", "table": "stock", "examples": [{"raw": "C,s,3", "file": "/data/in/stock.csv", "line": 4, "message": "C: its site is not in sites"}]}], "rejects": [{"rows": 2, "cause": "qty is not a whole number", "table": "stock", "examples": [{"raw": "B,n,two", "file": "/data/in/stock.csv", "line": 3, "message": "qty is \"two\", which is not a whole number"}, {"raw": "D,n,?", "file": "/data/in/stock.csv", "line": 5, "message": "qty is \"?\", which is not a whole number"}]}], "deliveries": [{"id": 1, "as_of": "2027-01-08T17:43:26.193182Z", "table": "sites", "counts": {"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "status": "loaded", "location": "/data/in/sites.csv"}, {"id": 2, "as_of": "2027-01-08T17:43:26.193182Z", "table": "stock", "counts": {"read": 5, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 2, "orphaned": 1, "rejected": 2, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "status": "loaded", "location": "/data/in/stock.csv"}, {"id": 3, "as_of": "2027-01-08T17:43:26.193182Z", "table": "moves", "counts": {"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "status": "loaded", "location": "/data/in/moves.csv"}]}');
INSERT INTO waybill.steps VALUES (1, 0, 'Aggregate totals', 0, 1, '2027-01-08 17:43:26.454422+00', '2027-01-08 17:43:26.468531+00', '{"rows": 1, "changed": true}', '{}');
INSERT INTO waybill.steps VALUES (1, 0, 'Export', 0, 1, '2027-01-08 17:43:26.481519+00', '2027-01-08 17:43:26.489282+00', '{"totals.csv": 1}', '{"outputs": ["/data/waybill-out/stored/totals.csv"]}');
INSERT INTO waybill.steps VALUES (1, 0, 'Report', 0, 1, '2027-01-08 17:43:26.501763+00', '2027-01-08 17:43:26.508064+00', '{"sections": 0}', '{"outputs": ["/data/waybill-out/stored/report.html"]}');
INSERT INTO waybill.steps VALUES (2, 0, 'Extract', 0, 1, '2027-01-08 17:43:26.968846+00', '2027-01-08 17:43:27.00545+00', '{"tables": [{"idle": true, "table": "sites"}, {"table": "stock", "chunks": ["fix.csv"]}, {"idle": true, "table": "moves"}]}', '{}');
INSERT INTO waybill.steps VALUES (2, 0, 'Validate stock', 1, 1, '2027-01-08 17:43:27.034812+00', '2027-01-08 17:43:27.038296+00', '{"read": 1, "rejected": 0}', '{}');
INSERT INTO waybill.steps VALUES (2, 0, 'Reconcile stock', 0, 1, '2027-01-08 17:43:27.054612+00', '2027-01-08 17:43:27.078019+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (2, 0, 'Upsert', 0, 1, '2027-01-08 17:43:27.097253+00', '2027-01-08 17:43:27.15046+00', '{}', '{"tables": {"moves": {"read": 0, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "sites": {"read": 0, "files": 0, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "stock": {"read": 1, "files": 1, "fixed": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 1, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}}, "orphans": [{"rows": 1, "cause": "its site is not in sites", "table": "stock", "examples": [{"raw": "C,s,3", "file": "/data/in/stock.csv", "line": 4, "message": "C: its site is not in sites"}]}]}');
INSERT INTO waybill.steps VALUES (2, 0, 'Aggregate totals', 0, 1, '2027-01-08 17:43:27.171472+00', '2027-01-08 17:43:27.19787+00', '{"rows": 1, "changed": true}', '{}');
INSERT INTO waybill.steps VALUES (2, 0, 'Export', 0, 1, '2027-01-08 17:43:27.22409+00', '2027-01-08 17:43:27.234896+00', '{"totals.csv": 1}', '{"outputs": ["/data/waybill-out/stored/totals.csv"]}');
INSERT INTO waybill.steps VALUES (2, 0, 'Report', 0, 1, '2027-01-08 17:43:27.262442+00', '2027-01-08 17:43:27.272028+00', '{"sections": 0}', '{"outputs": ["/data/waybill-out/stored/report.html"]}');
INSERT INTO waybill.steps VALUES (3, 0, 'Extract', 0, 1, '2027-01-08 17:43:27.737999+00', '2027-01-08 17:43:27.80556+00', '{"tables": [{"table": "sites", "chunks": ["sites.csv"]}, {"table": "stock"}, {"idle": true, "table": "moves"}]}', '{}');
INSERT INTO waybill.steps VALUES (3, 0, 'Validate sites', 1, 1, '2027-01-08 17:43:27.846555+00', '2027-01-08 17:43:27.85059+00', '{"read": 1, "rejected": 0}', '{}');
INSERT INTO waybill.steps VALUES (3, 0, 'Reconcile sites', 0, 1, '2027-01-08 17:43:27.877708+00', '2027-01-08 17:43:27.899415+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (3, 0, 'Reconcile stock', 0, 1, '2027-01-08 17:43:27.939218+00', '2027-01-08 17:43:27.981075+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (3, 0, 'Upsert', 0, 1, '2027-01-08 17:43:28.003778+00', '2027-01-08 17:43:28.099183+00', '{}', '{"tables": {"moves": {"read": 0, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 1}, "sites": {"read": 1, "files": 1, "adopted": 0, "removed": 0, "updated": 1, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "stock": {"read": 0, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 1}}, "orphans": [{"rows": 1, "cause": "its site is not in sites", "table": "stock", "examples": [{"raw": "C,s,3", "file": "/data/in/stock.csv", "line": 4, "message": "C: its site is not in sites"}]}], "deliveries": [{"id": 4, "as_of": "2027-01-08T17:43:27.707587Z", "table": "sites", "counts": {"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 1, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "status": "loaded", "location": "/data/in/sites.csv"}]}');
INSERT INTO waybill.steps VALUES (3, 0, 'Aggregate totals', 0, 1, '2027-01-08 17:43:28.128676+00', '2027-01-08 17:43:28.159455+00', '{"rows": 1, "changed": false}', '{}');
INSERT INTO waybill.steps VALUES (3, 0, 'Export', 0, 1, '2027-01-08 17:43:28.188405+00', '2027-01-08 17:43:28.203293+00', '{"totals.csv": 1}', '{"outputs": ["/data/waybill-out/stored/totals.csv"]}');
INSERT INTO waybill.steps VALUES (3, 0, 'Report', 0, 1, '2027-01-08 17:43:28.227224+00', '2027-01-08 17:43:28.2388+00', '{"sections": 0}', '{"outputs": ["/data/waybill-out/stored/report.html"]}');
INSERT INTO waybill.steps VALUES (4, 0, 'Extract', 0, 1, '2027-01-08 17:43:28.902426+00', '2027-01-08 17:43:29.02324+00', '{"tables": [{"table": "sites", "chunks": ["sites.csv"]}, {"table": "stock"}, {"idle": true, "table": "moves"}]}', '{}');
INSERT INTO waybill.steps VALUES (4, 0, 'Validate sites', 1, 1, '2027-01-08 17:43:29.0712+00', '2027-01-08 17:43:29.079302+00', '{"read": 1, "rejected": 0}', '{}');
INSERT INTO waybill.steps VALUES (4, 0, 'Reconcile sites', 0, 1, '2027-01-08 17:43:29.106612+00', '2027-01-08 17:43:29.165497+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (4, 0, 'Reconcile stock', 0, 1, '2027-01-08 17:43:29.191508+00', '2027-01-08 17:43:29.215576+00', '{}', '{}');
INSERT INTO waybill.steps VALUES (4, 0, 'Upsert', 0, 1, '2027-01-08 17:43:29.234505+00', '2027-01-08 17:43:29.290011+00', '{}', '{"tables": {"moves": {"read": 0, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 1}, "sites": {"read": 1, "files": 1, "adopted": 0, "removed": 0, "updated": 1, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "stock": {"read": 0, "files": 1, "adopted": 0, "removed": 0, "updated": 0, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 1}}, "orphans": [{"rows": 1, "cause": "its site is not in sites", "table": "stock", "examples": [{"raw": "C,s,3", "file": "/data/in/stock.csv", "line": 4, "message": "C: its site is not in sites"}]}], "deliveries": [{"id": 5, "as_of": "2027-01-08T17:43:28.861607Z", "table": "sites", "counts": {"read": 1, "files": 0, "adopted": 0, "removed": 0, "updated": 1, "filtered": 0, "inserted": 0, "orphaned": 0, "rejected": 0, "duplicate": 0, "unchanged": 0, "files_skipped": 0}, "status": "loaded", "location": "/data/in/sites.csv"}]}');
INSERT INTO waybill.steps VALUES (4, 0, 'Aggregate totals', 0, 1, '2027-01-08 17:43:29.302676+00', '2027-01-08 17:43:29.320234+00', '{"rows": 1, "changed": false}', '{}');
INSERT INTO waybill.steps VALUES (4, 0, 'Export', 0, 1, '2027-01-08 17:43:29.339606+00', '2027-01-08 17:43:29.347373+00', '{"totals.csv": 1}', '{"outputs": ["/data/waybill-out/stored/totals.csv"]}');
INSERT INTO waybill.steps VALUES (4, 0, 'Report', 0, 1, '2027-01-08 17:43:29.369277+00', '2027-01-08 17:43:29.376218+00', '{"sections": 0}', '{"outputs": ["/data/waybill-out/stored/report.html"]}');
INSERT INTO waybill.tables VALUES ('stored', 'moves', '{"Pipeline":"stored","Definition":{"name":"moves","mode":"","files":["moves*"],"columns":[{"name":"sku","type":"text"},{"name":"day","type":"date"}],"layouts":[{"name":"default"}],"bookkeeping":{},"limits":{"rejected":{"percent":5,"rows":10},"removed":{"percent":50,"rows":10}}},"Storage":{"OID":16798,"File":16798,"Columns":2940,"ColumnCount":4},"schema_oid":16787,"column_numbers":{"_file":3,"_line":4,"day":2,"sku":1},"stamp":"published by run stored-20270108-174326-4nlq 01a2f665-f2d8-7a5c-9da9-9f4b36b6e95d","fingerprint":"3d3d48846c756bc38da3734d969803b5"}', 1, true);
INSERT INTO waybill.tables VALUES ('stored', 'sites', '{"Pipeline":"stored","Definition":{"name":"sites","mode":"upsert","key":["site"],"files":["sites*"],"columns":[{"name":"site","type":"text"},{"name":"town","type":"text"}],"layouts":[{"name":"default"}],"bookkeeping":{"hash":"_hash","updated_at":"_updated_at"},"limits":{"rejected":{"percent":5,"rows":10},"removed":{"percent":50,"rows":10}}},"Storage":{"OID":16788,"File":16788,"Columns":4410,"ColumnCount":6},"schema_oid":16787,"column_numbers":{"_file":5,"_hash":3,"_line":6,"_updated_at":4,"site":1,"town":2},"stamp":"published by run stored-20270108-174328-opkt 01a2f665-fd27-78f6-af61-fee1087df08d","fingerprint":"2565c6db7b84696a78add692fe0e7ab6","history_since":"1000-01-01T00:00:00Z","history_view":"sites_history","history_digest":5132903593127632074}', 4, true);
INSERT INTO waybill.tables VALUES ('stored', 'stock', '{"Pipeline":"stored","Definition":{"name":"stock","mode":"upsert","key":["sku"],"complete_for":["site"],"files":["stock*"],"columns":[{"name":"sku","type":"text"},{"name":"site","type":"text"},{"name":"qty","type":"integer"}],"layouts":[{"name":"default"}],"references":[{"columns":["site"],"table":"sites"}],"orphans":"stock_orphans","rejects_view":"stock_log","bookkeeping":{"hash":"_hash","updated_at":"_updated_at","removed_at":"removed_at"},"limits":{"rejected":{"percent":5,"rows":10},"removed":{"percent":50,"rows":10}}},"Storage":{"OID":16793,"File":16793,"Columns":5880,"ColumnCount":8},"schema_oid":16787,"column_numbers":{"_file":7,"_hash":4,"_line":8,"_updated_at":5,"qty":3,"removed_at":6,"site":2,"sku":1},"stamp":"published by run stored-20270108-174328-opkt 01a2f665-fd27-78f6-af61-fee1087df08d","fingerprint":"318e28bfb24d06d7322ec13565e58df8","history_since":"1000-01-01T00:00:00Z","history_view":"stock_history","history_digest":16856409748733415165}', 2, true);
SELECT pg_catalog.setval('waybill.actions_id_seq', 1, false);
SELECT pg_catalog.setval('waybill.blob_ids', 5, true);
SELECT pg_catalog.setval('waybill.deleted_keys_id_seq', 1, false);
SELECT pg_catalog.setval('waybill.file_ids', 5, true);
SELECT pg_catalog.setval('waybill.migrations_id_seq', 5, true);
SELECT pg_catalog.setval('waybill.rejects_id_seq', 2, true);
SELECT pg_catalog.setval('waybill.runs_id_seq', 4, true);
SELECT pg_catalog.setval('waybill.tokens_id_seq', 1, false);
SELECT pg_catalog.setval('waybill.uploads_id_seq', 1, false);
ALTER TABLE ONLY stored.sites
    ADD CONSTRAINT sites_pkey PRIMARY KEY (site);
ALTER TABLE ONLY stored.stock_orphans
    ADD CONSTRAINT stock_orphans_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY stored.stock
    ADD CONSTRAINT stock_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY waybill.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.additions
    ADD CONSTRAINT additions_pkey PRIMARY KEY (schema_name, table_name);
ALTER TABLE ONLY waybill.blob_blocks
    ADD CONSTRAINT blob_blocks_pkey PRIMARY KEY (blob_id, block);
ALTER TABLE ONLY waybill.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.cached_downloads
    ADD CONSTRAINT cached_downloads_pkey PRIMARY KEY (schema_name, location);
ALTER TABLE ONLY waybill.cached_manifests
    ADD CONSTRAINT cached_manifests_pkey PRIMARY KEY (delivery_id);
ALTER TABLE ONLY waybill.computations
    ADD CONSTRAINT computations_pkey PRIMARY KEY (schema_name, name);
ALTER TABLE ONLY waybill.console_urls
    ADD CONSTRAINT console_urls_pkey PRIMARY KEY (command);
ALTER TABLE ONLY waybill.deleted_keys
    ADD CONSTRAINT deleted_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.freshness_rules
    ADD CONSTRAINT freshness_rules_pkey PRIMARY KEY (schema_name, table_name, layout);
ALTER TABLE ONLY waybill.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (name);
ALTER TABLE ONLY waybill.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (run_id, table_name);
ALTER TABLE ONLY waybill.listed_groups
    ADD CONSTRAINT listed_groups_pkey PRIMARY KEY (schema_name, table_name, hash);
ALTER TABLE ONLY waybill.locations
    ADD CONSTRAINT locations_pkey PRIMARY KEY (schema_name, location, table_name, sheet);
ALTER TABLE ONLY waybill.manifests
    ADD CONSTRAINT manifests_pkey PRIMARY KEY (delivery_id, run_id, first_line);
ALTER TABLE ONLY waybill.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.rejects
    ADD CONSTRAINT rejects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.reports
    ADD CONSTRAINT reports_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY waybill.runs
    ADD CONSTRAINT runs_execution_key UNIQUE (execution);
ALTER TABLE ONLY waybill.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.staged_archives
    ADD CONSTRAINT staged_archives_pkey PRIMARY KEY (run_id, batch);
ALTER TABLE ONLY waybill.staged_chunks
    ADD CONSTRAINT staged_chunks_pkey PRIMARY KEY (run_id, table_name, chunk);
ALTER TABLE ONLY waybill.staged_deliveries
    ADD CONSTRAINT staged_deliveries_pkey PRIMARY KEY (run_id, table_name);
ALTER TABLE ONLY waybill.staged_fetches
    ADD CONSTRAINT staged_fetches_pkey PRIMARY KEY (run_id, batch);
ALTER TABLE ONLY waybill.staged_refusals
    ADD CONSTRAINT staged_refusals_pkey PRIMARY KEY (run_id, table_name, location, sheet, sha256);
ALTER TABLE ONLY waybill.step_errors
    ADD CONSTRAINT step_errors_pkey PRIMARY KEY (run_id, activity_id);
ALTER TABLE ONLY waybill.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (run_id, round, name, chunk);
ALTER TABLE ONLY waybill.tables
    ADD CONSTRAINT tables_pkey PRIMARY KEY (schema_name, table_name);
ALTER TABLE ONLY waybill.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY waybill.tokens
    ADD CONSTRAINT tokens_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY waybill.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (id);
CREATE INDEX _waybill_history_sites_site_idx ON stored._waybill_history_sites USING btree (site);
CREATE INDEX _waybill_history_stock_sku_idx ON stored._waybill_history_stock USING btree (sku);
CREATE INDEX actions_run_name_idx ON waybill.actions USING btree (run_name);
CREATE INDEX actions_schema_name_id_idx ON waybill.actions USING btree (schema_name, id);
CREATE INDEX blobs_base_id_idx ON waybill.blobs USING btree (base_id) WHERE (base_id IS NOT NULL);
CREATE INDEX blobs_run_id_idx ON waybill.blobs USING btree (run_id);
CREATE INDEX blobs_series_id_idx ON waybill.blobs USING btree (series, id) WHERE (series IS NOT NULL);
CREATE INDEX blobs_sha256_id_idx ON waybill.blobs USING btree (sha256, id);
CREATE INDEX cached_manifests_schema_name_table_name_idx ON waybill.cached_manifests USING btree (schema_name, table_name);
CREATE INDEX deleted_keys_schema_name_table_name_idx ON waybill.deleted_keys USING btree (schema_name, table_name);
CREATE INDEX files_blob_id_idx ON waybill.files USING btree (blob_id) WHERE (blob_id IS NOT NULL);
CREATE INDEX files_schema_name_idx ON waybill.files USING btree (schema_name) WHERE (status = ANY (ARRAY['held'::text, 'pending'::text]));
CREATE INDEX files_schema_name_loaded_at_idx ON waybill.files USING btree (schema_name, loaded_at) WHERE (blob_id IS NOT NULL);
CREATE INDEX files_schema_name_sender_id_idx ON waybill.files USING btree (schema_name, sender, id);
CREATE INDEX files_schema_name_table_name_as_of_idx ON waybill.files USING btree (schema_name, table_name, as_of);
CREATE INDEX files_schema_name_table_name_sender_fresh_at_id_idx ON waybill.files USING btree (schema_name, table_name, sender, fresh_at, id);
CREATE INDEX files_schema_name_table_name_sender_idx ON waybill.files USING btree (schema_name, table_name, sender) WHERE (status = ANY (ARRAY['superseded'::text, 'reverted'::text]));
CREATE INDEX files_schema_name_table_name_sender_md5_as_of_idx ON waybill.files USING btree (schema_name, table_name, sender, md5((details ->> 'groups'::text)), as_of);
CREATE INDEX files_schema_name_table_name_series_as_of_id_idx ON waybill.files USING btree (schema_name, table_name, series, as_of, id) WHERE (status = 'loaded'::text);
CREATE INDEX files_sha256_idx ON waybill.files USING btree (sha256);
CREATE INDEX locations_delivery_id_idx ON waybill.locations USING btree (delivery_id);
CREATE UNIQUE INDEX reject_counts_schema_name_table_name_sender_md5_idx ON waybill.reject_counts USING btree (schema_name, table_name, sender, md5(cause));
CREATE INDEX rejects_expr_idx ON waybill.rejects USING gin ((((jsonb_path_query_array(keys, '$.*'::jsonpath) || jsonb_path_query_array((faults)::jsonb, '$[*]."value"'::jsonpath)) || jsonb_path_query_array(COALESCE(fix, '{}'::jsonb), '$.*."text"'::jsonpath))));
CREATE INDEX rejects_schema_name_file_id_line_idx ON waybill.rejects USING btree (schema_name, file_id DESC, line) WHERE (closed_at IS NULL);
CREATE INDEX rejects_schema_name_md5_file_id_line_idx ON waybill.rejects USING btree (schema_name, md5(cause), file_id DESC, line) WHERE (closed_at IS NULL);
CREATE INDEX rejects_schema_name_table_name_idx ON waybill.rejects USING btree (schema_name, table_name);
CREATE INDEX rejects_schema_name_table_name_idx1 ON waybill.rejects USING btree (schema_name, table_name) WHERE (fix IS NOT NULL);
CREATE INDEX rejects_schema_name_table_name_idx2 ON waybill.rejects USING btree (schema_name, table_name) WHERE (closed_at IS NULL);
CREATE INDEX runs_id_idx ON waybill.runs USING btree (id) WHERE (finished_at IS NULL);
CREATE INDEX runs_name_idx ON waybill.runs USING btree (name);
CREATE INDEX runs_schema_name_id_idx ON waybill.runs USING btree (schema_name, id);
CREATE INDEX uploads_blob_id_idx ON waybill.uploads USING btree (blob_id) WHERE (blob_id IS NOT NULL);
CREATE INDEX uploads_id_idx ON waybill.uploads USING btree (id) WHERE (finished_at IS NULL);
CREATE INDEX uploads_schema_name_sender_id_idx ON waybill.uploads USING btree (schema_name, sender, id);
CREATE INDEX uploads_token_id_received_at_idx ON waybill.uploads USING btree (token_id, received_at);
CREATE TRIGGER waybill_deletions AFTER DELETE ON stored.sites REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_deletion('sites', 'site');
ALTER TABLE stored.sites ENABLE ALWAYS TRIGGER waybill_deletions;
CREATE TRIGGER waybill_deletions AFTER DELETE ON stored.stock REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_deletion('stock', 'sku');
ALTER TABLE stored.stock ENABLE ALWAYS TRIGGER waybill_deletions;
CREATE TRIGGER waybill_deletions AFTER DELETE ON stored.stock_orphans REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_deletion('stock', 'sku');
ALTER TABLE stored.stock_orphans ENABLE ALWAYS TRIGGER waybill_deletions;
CREATE TRIGGER waybill_edits AFTER INSERT ON stored._waybill_history_sites FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit();
CREATE TRIGGER waybill_edits AFTER INSERT ON stored._waybill_history_stock FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit();
CREATE TRIGGER waybill_edits AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON stored.moves FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit('moves');
ALTER TABLE stored.moves ENABLE ALWAYS TRIGGER waybill_edits;
COMMENT ON TRIGGER waybill_edits ON stored.moves IS 'published by run stored-20270108-174326-4nlq 01a2f665-f2d8-7a5c-9da9-9f4b36b6e95d';
CREATE TRIGGER waybill_edits AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON stored.sites FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit('sites');
ALTER TABLE stored.sites ENABLE ALWAYS TRIGGER waybill_edits;
COMMENT ON TRIGGER waybill_edits ON stored.sites IS 'published by run stored-20270108-174328-opkt 01a2f665-fd27-78f6-af61-fee1087df08d';
CREATE TRIGGER waybill_edits AFTER INSERT ON stored.sites_history FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit();
CREATE TRIGGER waybill_edits AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON stored.stock FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit('stock');
ALTER TABLE stored.stock ENABLE ALWAYS TRIGGER waybill_edits;
COMMENT ON TRIGGER waybill_edits ON stored.stock IS 'published by run stored-20270108-174328-opkt 01a2f665-fd27-78f6-af61-fee1087df08d';
CREATE TRIGGER waybill_edits AFTER INSERT ON stored.stock_history FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit();
CREATE TRIGGER waybill_edits AFTER INSERT ON stored.stock_log FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit();
CREATE TRIGGER waybill_edits AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON stored.stock_orphans FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit('stock');
ALTER TABLE stored.stock_orphans ENABLE ALWAYS TRIGGER waybill_edits;
CREATE TRIGGER waybill_edits AFTER INSERT ON stored.totals FOR EACH STATEMENT WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.note_edit();
CREATE TRIGGER waybill_source BEFORE INSERT OR UPDATE ON stored.sites FOR EACH ROW WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.forget_source('_hash', '_updated_at');
ALTER TABLE stored.sites ENABLE ALWAYS TRIGGER waybill_source;
CREATE TRIGGER waybill_source BEFORE INSERT OR UPDATE ON stored.stock FOR EACH ROW WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.forget_source('_hash', '_updated_at');
ALTER TABLE stored.stock ENABLE ALWAYS TRIGGER waybill_source;
CREATE TRIGGER waybill_source BEFORE INSERT OR UPDATE ON stored.stock_orphans FOR EACH ROW WHEN ((current_setting('waybill.writing'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION waybill.forget_source('_hash', '_updated_at');
ALTER TABLE stored.stock_orphans ENABLE ALWAYS TRIGGER waybill_source;
CREATE TRIGGER count_deleted AFTER DELETE ON waybill.rejects REFERENCING OLD TABLE AS changed_rows FOR EACH STATEMENT EXECUTE FUNCTION waybill.count_rejects('-1');
CREATE TRIGGER count_inserted AFTER INSERT ON waybill.rejects REFERENCING NEW TABLE AS changed_rows FOR EACH STATEMENT EXECUTE FUNCTION waybill.count_rejects('1');
CREATE TRIGGER count_updated_new AFTER UPDATE ON waybill.rejects REFERENCING NEW TABLE AS changed_rows FOR EACH STATEMENT EXECUTE FUNCTION waybill.count_rejects('1');
CREATE TRIGGER count_updated_old AFTER UPDATE ON waybill.rejects REFERENCING OLD TABLE AS changed_rows FOR EACH STATEMENT EXECUTE FUNCTION waybill.count_rejects('-1');
CREATE TRIGGER move_reject_counts AFTER UPDATE OF sender ON waybill.files FOR EACH ROW WHEN ((old.sender <> new.sender)) EXECUTE FUNCTION waybill.move_reject_counts();
ALTER TABLE ONLY stored.stock
    ADD CONSTRAINT waybill_sites_cb86dd8a FOREIGN KEY (site) REFERENCES stored.sites(site);
ALTER TABLE ONLY waybill.blobs
    ADD CONSTRAINT blobs_base_id_fkey FOREIGN KEY (base_id) REFERENCES waybill.blobs(id);
ALTER TABLE ONLY waybill.files
    ADD CONSTRAINT files_blob_id_fkey FOREIGN KEY (blob_id) REFERENCES waybill.blobs(id);
ALTER TABLE ONLY waybill.ledger
    ADD CONSTRAINT ledger_run_id_fkey FOREIGN KEY (run_id) REFERENCES waybill.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY waybill.reports
    ADD CONSTRAINT reports_run_id_fkey FOREIGN KEY (run_id) REFERENCES waybill.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY waybill.step_errors
    ADD CONSTRAINT step_errors_run_id_fkey FOREIGN KEY (run_id) REFERENCES waybill.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY waybill.steps
    ADD CONSTRAINT steps_run_id_fkey FOREIGN KEY (run_id) REFERENCES waybill.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY waybill.uploads
    ADD CONSTRAINT uploads_blob_id_fkey FOREIGN KEY (blob_id) REFERENCES waybill.blobs(id);
