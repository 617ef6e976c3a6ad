SELECT to_char(make_date(2000, month, 1), 'Mon') AS "Month", avg_sales AS "Average weekly sales"
FROM agg_data
ORDER BY month
