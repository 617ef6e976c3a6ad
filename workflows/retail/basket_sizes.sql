SELECT length(codes) AS items, count(*) AS orders
FROM order_codes
GROUP BY 1
