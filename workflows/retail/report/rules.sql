-- An item goes by its most common description.
WITH labels AS (
  SELECT jsonb_object_agg(item, format('%s (%s)', description, item)) AS label
  FROM (
    SELECT DISTINCT ON (item) left(stock_code, coalesce(nullif(@code_length, 0), 100)) AS item, description
    FROM product_lines
    WHERE stock_code <> ALL (@drop_codes)
    GROUP BY item, description
    ORDER BY item, sum(lines) DESC, description
  ) AS commonest
)
SELECT
  (SELECT string_agg(coalesce(label ->> item, item), ' and ') FROM unnest(antecedent) AS item) AS "Who buys",
  coalesce(label ->> consequent, consequent) AS "also buys",
  count AS "Baskets",
  round(100 * confidence::numeric, 1) AS "Confidence (%)",
  round(lift::numeric, 1) AS "Lift"
FROM rules, labels
ORDER BY confidence DESC, lift DESC, antecedent, consequent
