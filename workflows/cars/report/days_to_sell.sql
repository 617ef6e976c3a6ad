SELECT dealer_make AS "Make", round(avg(days)) AS "Days in stock"
FROM days_in_stock
WHERE is_sold AND days IS NOT NULL
GROUP BY dealer_make
ORDER BY 2, dealer_make
