# yaml-language-server: $schema=../../docs/pipeline.schema.json
name: baskets
description: What is bought together, from a table of your own

params:
  min_support: {type: decimal, default: 0.3, description: least share of baskets that hold an itemset}
  min_confidence: {type: decimal, default: 0.8, description: least confidence of a rule}

baskets:
  sql: SELECT receipt, product FROM public.purchases
  min_support: "@min_support"
  min_confidence: "@min_confidence"

report:
  Bought together:
    finding: true
    file: rules.csv
    sql: |
      SELECT
        array_to_string(antecedent, ' and ') AS "Who buys",
        consequent AS "also buys",
        round(100 * confidence::numeric, 1) AS "Confidence (%)",
        round(lift::numeric, 1) AS "Lift"
      FROM rules
      ORDER BY lift DESC, antecedent, consequent
