SELECT
  CASE
    WHEN approval_duration < '10 minutes' THEN 'under 10 min'
    WHEN approval_duration < '1 hour' THEN '10–60 min'
    WHEN approval_duration < '8 hours' THEN '1–8 hours'
    WHEN approval_duration < '1 day' THEN '8–24 hours'
    WHEN approval_duration < '3 days' THEN '1–3 days'
    WHEN approval_duration < '7 days' THEN '3–7 days'
    ELSE 'a week or more'
  END AS "Time to approve",
  count(*) AS "Approvals"
FROM approval_data
WHERE approval_duration IS NOT NULL
GROUP BY 1
ORDER BY min(approval_duration)
