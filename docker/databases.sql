-- Run once, when PostgreSQL's volume is new. Neither role can enter the other's databases.
\getenv temporal_password TEMPORAL_PASSWORD
\getenv waybill_password WAYBILL_PASSWORD

CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;

CREATE ROLE waybill LOGIN PASSWORD :'waybill_password';
CREATE DATABASE waybill OWNER waybill;
-- The default path starts with the schema of the role's name, which holds Waybill's own tables.
ALTER ROLE waybill SET search_path = public;

REVOKE CONNECT ON DATABASE temporal, temporal_visibility, waybill FROM PUBLIC;
