-- What fills the gaps in grocery_sales. A subquery runs only if its column has one.
WITH joined AS NOT MATERIALIZED (
  SELECT store_id, dept, weekly_sales
  FROM grocery_sales
  WHERE NOT EXISTS (SELECT FROM unmatched_rows WHERE index = grocery_sales.index)
)
SELECT
  round(CASE
    WHEN count(store_id) = count(*) THEN NULL
    WHEN @fill = 'mean' THEN (SELECT avg(store_id) FROM joined)
    ELSE (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY store_id) FROM joined)
  END)::bigint AS store_id,
  round(CASE
    WHEN count(dept) = count(*) THEN NULL
    WHEN @fill = 'mean' THEN (SELECT avg(dept) FROM joined)
    ELSE (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY dept) FROM joined)
  END)::bigint AS dept,
  trim_scale(CASE
    WHEN count(weekly_sales) = count(*) THEN NULL
    WHEN @fill = 'mean' THEN (SELECT avg(weekly_sales) FROM joined)
    -- The mean of the two middle values: percentile_cont would make money a float.
    ELSE (SELECT avg(middle) FROM unnest((
      SELECT percentile_disc(ARRAY[0.5, 0.5 + 1e-12]) WITHIN GROUP (ORDER BY weekly_sales) FROM joined
    )) AS middle)
  END) AS weekly_sales
FROM grocery_sales
