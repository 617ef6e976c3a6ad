SELECT description AS "Item", lines AS "Lines sold" FROM top_items ORDER BY lines DESC, description
