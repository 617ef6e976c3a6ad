SELECT
  dealership_id AS "Dealership",
  to_char(last_change, 'YYYY-MM-DD') AS "Last change",
  days_silent AS "Days silent",
  in_stock AS "In stock"
FROM silent_dealerships
ORDER BY days_silent DESC, dealership_id
