SELECT holiday AS "Week", uplift_percent AS "Uplift"
FROM holiday_sales
WHERE holiday <> 'none'
ORDER BY uplift_percent DESC, holiday
