SELECT
  store_id AS "Store_ID",
  month AS "Month",
  dept AS "Dept",
  isholiday AS "IsHoliday",
  weekly_sales AS "Weekly_Sales",
  cpi AS "CPI",
  unemployment AS "Unemployment"
FROM clean_data
ORDER BY index
