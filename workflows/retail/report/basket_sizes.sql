SELECT
  (ARRAY['1', '2–5', '6–10', '11–20', '21–30', '31–50', '51–100', 'over 100'])
    [width_bucket(items, ARRAY[1, 2, 6, 11, 21, 31, 51, 101])] AS "Items",
  sum(orders) AS "Orders"
FROM basket_sizes
GROUP BY 1
ORDER BY min(items)
