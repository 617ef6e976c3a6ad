SELECT description, sum(sold_lines)::bigint AS lines
FROM product_lines
WHERE sold_lines > 0
GROUP BY description
ORDER BY lines DESC, description
LIMIT 20
