SELECT
  (ARRAY['up to 1', '1–2', '2–3', '3–5', '5–10', '10–20', '20–50', 'over 50'])
    [width_bucket(band / 1000, ARRAY[1, 2, 3, 4, 6, 11, 21, 51])] AS "Revenue (thousand GBP)",
  sum(customers) AS "Customers"
FROM customer_value
GROUP BY 1
ORDER BY min(band)
