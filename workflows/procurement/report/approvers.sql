SELECT
  approver AS "Approver",
  approvals AS "Approvals",
  round(extract(epoch FROM median) / 3600, 1) AS "Median (hours)",
  round(extract(epoch FROM p90) / 3600, 1) AS "90th percentile (hours)"
FROM approval_times
ORDER BY median DESC, approver
LIMIT 10
