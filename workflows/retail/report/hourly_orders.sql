SELECT to_char(hour, 'FM00":00"') AS "Hour", orders AS "Orders" FROM hourly_activity ORDER BY hour
