SELECT day AS "Day", revenue AS "Revenue" FROM daily_activity ORDER BY day
