SELECT
  to_char(started_at, 'YYYY-MM-DD HH24:MI') AS "Run (UTC)",
  inserted AS "Arrived",
  updated AS "Changed",
  removed AS "Sold",
  unchanged AS "Unchanged"
FROM waybill.runs
JOIN waybill.ledger ON run_id = id
WHERE schema_name = current_schema() AND table_name = 'dealer_data' AND published
ORDER BY id DESC
LIMIT 12
