SELECT
  to_char(order_date, 'YYYY-MM') COLLATE "C" AS month,
  count(DISTINCT po_number) AS orders,
  sum(spend_eur) AS spend_eur
FROM order_spend
GROUP BY 1
