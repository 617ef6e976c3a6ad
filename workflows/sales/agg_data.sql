SELECT month, round(avg(weekly_sales), 2) AS avg_sales
FROM clean_data
WHERE month IS NOT NULL
GROUP BY month
