SELECT
  country AS "Country",
  revenue AS "Revenue (GBP)",
  customers AS "Customers",
  orders AS "Orders",
  avg_items AS "Items per order",
  min_amount AS "Smallest order (GBP)",
  avg_amount AS "Average (GBP)",
  max_amount AS "Largest (GBP)",
  stddev_amount AS "Deviation (GBP)"
FROM revenue_by_country
JOIN country_metrics USING (country)
ORDER BY revenue DESC, country
LIMIT 5
