WITH by_week AS (
  SELECT date, isholiday, sum(weekly_sales) AS sales, count(weekly_sales) AS departments
  FROM filled_sales
  WHERE date IS NOT NULL
  GROUP BY date, isholiday
), by_holiday AS (
  SELECT
    CASE
      WHEN isholiday = 1 THEN CASE extract(month FROM date)
        WHEN 2 THEN 'Super Bowl'
        WHEN 9 THEN 'Labor Day'
        WHEN 11 THEN 'Thanksgiving'
        WHEN 12 THEN 'Christmas'
        ELSE 'Other holiday'
      END
      WHEN to_char(date, 'MMDD') BETWEEN '1218' AND '1224' THEN 'Before Christmas'
      ELSE 'none'
    END AS holiday,
    count(DISTINCT date) AS weeks,
    sum(sales) / sum(departments) AS average
  FROM by_week
  GROUP BY 1
)
SELECT
  holiday COLLATE "C" AS holiday,
  weeks,
  round(average, 2) AS avg_sales,
  round(100 * average / (SELECT nullif(average, 0) FROM by_holiday WHERE holiday = 'none') - 100, 2) AS uplift_percent
FROM by_holiday
