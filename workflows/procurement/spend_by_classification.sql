SELECT item_classification, count(*) AS orders, sum(spend_eur) AS spend_eur
FROM order_spend
GROUP BY item_classification
