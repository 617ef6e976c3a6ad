SELECT day AS "Day", orders AS "Orders" FROM daily_activity ORDER BY day
