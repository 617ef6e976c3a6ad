SELECT
  index,
  CASE WHEN extra_data.index IS NULL THEN 'grocery_sales' ELSE 'extra_data' END AS only_in
FROM grocery_sales
FULL JOIN extra_data USING (index)
WHERE grocery_sales.index IS NULL OR extra_data.index IS NULL
