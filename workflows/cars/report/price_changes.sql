WITH last_changed AS (
  SELECT dealership_id, vin, dealer_make, dealer_model
  FROM dealer_data
  WHERE removed_at IS NULL
  ORDER BY updated_at DESC, dealership_id, vin
  LIMIT 100
)
SELECT
  dealership_id AS "Dealership",
  vin AS "VIN",
  concat_ws(' ', dealer_make, dealer_model) AS "Car",
  to_char(valid_from, 'YYYY-MM-DD') AS "Since",
  previous_msrp AS "Was",
  dealer_msrp AS "Now"
FROM last_changed AS car, LATERAL (
  SELECT valid_from, previous_msrp, dealer_msrp
  FROM price_history AS price
  WHERE price.dealership_id = car.dealership_id AND price.vin = car.vin
  ORDER BY valid_from DESC
  LIMIT 1
) AS current_price
WHERE previous_msrp IS NOT NULL
ORDER BY valid_from DESC, dealership_id, vin
LIMIT 10
