SELECT month AS "Month", avg_sales AS "Avg_Sales" FROM agg_data ORDER BY month
