WITH sold_orders AS (
  SELECT country, length(codes) AS items, amount
  FROM invoice_parts
  WHERE sold AND is_order AND whole
  UNION ALL
  SELECT country, length(string_agg(codes::text, ' ')::tsvector), sum(amount)
  FROM invoice_parts
  WHERE sold AND is_order AND NOT whole
  GROUP BY country, invoice_no
), buyers AS MATERIALIZED (
  SELECT country, count(customer_id) AS customers
  FROM (SELECT DISTINCT country, customer_id FROM line_parts WHERE sold) AS pairs
  GROUP BY country
)
SELECT
  country,
  (SELECT customers FROM buyers WHERE buyers.country IS NOT DISTINCT FROM sold_orders.country) AS customers,
  count(*) AS orders,
  round(avg(items), 2) AS avg_items,
  min(amount) AS min_amount,
  max(amount) AS max_amount,
  round(avg(amount), 2) AS avg_amount,
  round(stddev_pop(amount), 2) AS stddev_amount
FROM sold_orders
GROUP BY country
