SELECT
  dealership_id, vin, dealer_make, dealer_model,
  removed_at IS NOT NULL AS is_sold,
  coalesce((removed_at AT TIME ZONE 'UTC')::date, current_date) - dealer_inventory_entry_date AS days
FROM dealer_data
