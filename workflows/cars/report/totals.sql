SELECT
  count(DISTINCT dealership_id) AS "Dealerships",
  coalesce(sum(in_stock), 0) AS "In stock",
  coalesce(sum(count - in_stock), 0) AS "Sold"
FROM monthly_inventory
