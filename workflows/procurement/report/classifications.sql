SELECT
  CASE WHEN place <= 12 THEN coalesce(item_classification, 'Unclassified') ELSE 'All others' END AS "Classification",
  sum(spend_eur) AS "Spend"
FROM (
  SELECT item_classification, spend_eur, row_number() OVER (ORDER BY spend_eur DESC NULLS LAST, item_classification) AS place
  FROM spend_by_classification
) AS ranked
GROUP BY 1
ORDER BY min(place)
