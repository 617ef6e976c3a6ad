SELECT day, sum(orders)::bigint AS orders, sum(amount) AS revenue
FROM (
  SELECT
    invoice_date::date AS day,
    CASE WHEN whole THEN count(*) ELSE 1 END * is_order::integer AS orders,
    sum(amount) AS amount
  FROM invoice_parts
  WHERE sold
  GROUP BY 1, is_order, whole, CASE WHEN NOT whole THEN invoice_no END
) AS grouped
GROUP BY day
