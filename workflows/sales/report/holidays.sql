SELECT
  CASE holiday WHEN 'none' THEN 'Ordinary week' ELSE holiday END AS "Week",
  weeks AS "Weeks",
  avg_sales AS "Average sales (USD)",
  uplift_percent AS "Uplift (%)"
FROM holiday_sales
ORDER BY avg_sales DESC, holiday
