SELECT
  count(DISTINCT po_number) AS "Orders",
  coalesce(sum(spend_eur), 0) AS "Spend (EUR)",
  coalesce(sum(lines_without_rate), 0) AS "Lines without a rate",
  (SELECT count(*) FROM old_order_lines) AS "Lines waiting",
  (
    SELECT coalesce(sum(round(line_total * exchange_rate_to_eur, 2)), 0)
    FROM old_order_lines
    JOIN exchange_rates USING (currency)
  ) AS "Waiting (EUR)",
  (SELECT count(*) FROM order_mismatches) AS "Mismatched orders"
FROM order_spend
