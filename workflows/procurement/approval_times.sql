SELECT
  approver COLLATE "C" AS approver,
  count(*) AS approvals,
  justify_hours(percentile_cont(0.5) WITHIN GROUP (ORDER BY approval_duration)) AS median,
  justify_hours(percentile_cont(0.9) WITHIN GROUP (ORDER BY approval_duration)) AS p90
FROM approval_data
WHERE approval_duration IS NOT NULL
GROUP BY 1
