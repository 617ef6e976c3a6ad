SELECT
  CASE WHEN place <= 5 THEN coalesce(country, 'Unknown') ELSE 'All others' END AS "Country",
  sum(revenue) AS "Revenue"
FROM (
  SELECT country, revenue, row_number() OVER (ORDER BY revenue DESC, country) AS place
  FROM revenue_by_country
) AS ranked
GROUP BY 1
ORDER BY min(place)
