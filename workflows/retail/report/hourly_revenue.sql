SELECT to_char(hour, 'FM00":00"') AS "Hour", revenue AS "Revenue" FROM hourly_activity ORDER BY hour
