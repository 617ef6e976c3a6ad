SELECT
  CASE WHEN month IS NULL THEN 'no date' WHEN age > 24 THEN 'earlier' ELSE month END AS "Month",
  sum(in_stock) AS "In stock",
  sum(count - in_stock) AS "Sold"
FROM (
  SELECT month, count, in_stock, dense_rank() OVER (ORDER BY month DESC NULLS LAST) AS age
  FROM monthly_inventory
) AS aged
GROUP BY 1
ORDER BY min(month)
