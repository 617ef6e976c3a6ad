SELECT ceil(revenue * 0.001) * 1000 AS band, count(*) AS customers
FROM (
  SELECT sum(amount) AS revenue
  FROM line_parts
  WHERE sold AND customer_id IS NOT NULL
  GROUP BY customer_id
) AS per_customer
GROUP BY 1
