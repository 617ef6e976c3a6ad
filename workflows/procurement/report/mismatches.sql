SELECT
  po_number AS "Order",
  currency AS "Currency",
  round(total, greatest(scale(total), 2)) AS "Total",
  lines AS "Lines",
  round(lines_total, greatest(scale(lines_total), 2)) AS "Sum of lines",
  round(difference, greatest(scale(difference), 2)) AS "Difference"
FROM order_mismatches
ORDER BY abs(difference) DESC, po_number
