SELECT dealership_id AS "Dealership", sum(in_stock) AS "In stock"
FROM monthly_inventory
GROUP BY dealership_id
ORDER BY 2 DESC, dealership_id
LIMIT 15
