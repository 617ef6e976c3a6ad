SELECT
  po_number,
  currency,
  total,
  coalesce(lines, 0) AS lines,
  lines_total,
  coalesce(total, 0) - coalesce(lines_total, 0) AS difference
FROM order_header
LEFT JOIN (
  SELECT po_number, count(*) AS lines, sum(line_total) AS lines_total
  FROM order_lines
  GROUP BY po_number
) AS summed USING (po_number)
WHERE lines IS NULL OR total IS DISTINCT FROM lines_total
