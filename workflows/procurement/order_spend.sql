SELECT
  po_number,
  order_date,
  item_classification COLLATE "C" AS item_classification,
  sum(line_total_eur) AS spend_eur,
  count(*) - count(line_total_eur) AS lines_without_rate
FROM order_details
WHERE status IS NULL OR lower(status COLLATE "C") NOT IN ('cancelled', 'canceled')
GROUP BY 1, 2, 3
