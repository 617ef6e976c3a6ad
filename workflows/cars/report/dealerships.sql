SELECT
  dealership_id AS "Dealership",
  sum(in_stock) AS "In stock",
  coalesce(sum(in_stock) FILTER (WHERE age = 0), 0) AS "Latest month",
  coalesce(sum(in_stock) FILTER (WHERE age BETWEEN 1 AND 2), 0) AS "1–2 months before",
  coalesce(sum(in_stock) FILTER (WHERE age BETWEEN 3 AND 5), 0) AS "3–5 months before",
  coalesce(sum(in_stock) FILTER (WHERE age > 5 OR age IS NULL), 0) AS "Older or undated",
  sum(count - in_stock) AS "Sold"
FROM (
  SELECT dealership_id, count, in_stock, max(months) OVER () - months AS age
  FROM monthly_inventory, LATERAL (SELECT left(month, 4)::integer * 12 + right(month, 2)::integer AS months) AS since_year_0
) AS aged
GROUP BY dealership_id
ORDER BY 2 DESC, dealership_id
