SELECT coalesce(month, 'no date') AS "Month", spend_eur AS "Spend" FROM spend_by_month ORDER BY month
