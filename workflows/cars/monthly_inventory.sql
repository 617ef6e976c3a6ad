SELECT
  dealership_id,
  to_char(date_trunc('month', dealer_inventory_entry_date::timestamp), 'YYYY-MM') AS month,
  count(*) AS count,
  count(*) FILTER (WHERE removed_at IS NULL) AS in_stock
FROM dealer_data
GROUP BY dealership_id, date_trunc('month', dealer_inventory_entry_date::timestamp)
