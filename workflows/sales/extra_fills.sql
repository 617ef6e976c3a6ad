-- What fills the gaps in extra_data.
SELECT
  -- The median and the rounded mean of zeros and ones are the same.
  round(avg(is_holiday::integer))::integer AS isholiday,
  coalesce(
    (avg(cpi::numeric) FILTER (WHERE @fill = 'mean'))::float8,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY cpi) FILTER (WHERE @fill = 'median')
  ) AS cpi,
  coalesce(
    (avg(unemployment::numeric) FILTER (WHERE @fill = 'mean'))::float8,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY unemployment) FILTER (WHERE @fill = 'median')
  ) AS unemployment
FROM extra_data
WHERE NOT EXISTS (SELECT FROM unmatched_rows WHERE index = extra_data.index)
