SELECT
  po_key AS "Line",
  item AS "Item",
  round(line_total, greatest(scale(line_total), 2)) AS "Total",
  currency AS "Currency",
  round(line_total * nullif(exchange_rate_to_eur, 0), 2) AS "Value (EUR)",
  reason AS "Reason"
FROM old_order_lines
LEFT JOIN exchange_rates USING (currency)
ORDER BY 5 DESC NULLS FIRST, po_key
