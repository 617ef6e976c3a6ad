SELECT hour, sum(orders)::bigint AS orders, sum(amount) AS revenue
FROM (
  SELECT
    date_part('hour', invoice_date)::integer AS hour,
    CASE WHEN whole THEN count(*) ELSE 1 END * is_order::integer AS orders,
    sum(amount) AS amount
  FROM invoice_parts
  WHERE sold
  GROUP BY 1, is_order, whole, CASE WHEN NOT whole THEN invoice_no END
) AS grouped
GROUP BY hour
