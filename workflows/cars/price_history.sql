SELECT dealership_id, vin, valid_from, dealer_msrp, previous_msrp
FROM (
  SELECT
    dealership_id, vin, valid_from, dealer_msrp,
    lag(dealer_msrp) OVER versions AS previous_msrp,
    row_number() OVER versions AS version
  FROM dealer_data_history
  WINDOW versions AS (PARTITION BY dealership_id, vin ORDER BY valid_from)
) AS prices
WHERE version = 1 OR dealer_msrp IS DISTINCT FROM previous_msrp
