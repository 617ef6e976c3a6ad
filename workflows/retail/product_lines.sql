SELECT
  stock_code COLLATE "C" AS stock_code,
  description COLLATE "C" AS description,
  count(*) AS lines,
  count(*) FILTER (WHERE total_price > 0) AS sold_lines
FROM retail_sales
WHERE description IS NOT NULL
GROUP BY 1, 2
