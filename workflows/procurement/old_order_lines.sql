SELECT
  po_key, po_number, line, item, line_total, currency,
  account, chart_of_accounts, contract_number, erp, item_classification, accounting_total_currency, reason
FROM old_order_lines
ORDER BY po_number, line
