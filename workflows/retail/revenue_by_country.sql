SELECT
  country,
  coalesce(sum(amount) FILTER (WHERE sold), 0.00) AS revenue,
  sum(amount) AS net_revenue
FROM line_parts
GROUP BY country
