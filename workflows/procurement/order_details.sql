SELECT
  l.po_key, po_number, l.line, l.item, l.line_total, l.currency,
  l.account, l.chart_of_accounts, l.contract_number, l.erp, l.item_classification, l.accounting_total_currency,
  h.requisition_number, h.order_date, h.status, h.transmission_method, h.total, h.currency AS order_currency,
  round(l.line_total * nullif(r.exchange_rate_to_eur, 0), 2) AS line_total_eur
FROM order_lines AS l
JOIN order_header AS h USING (po_number)
LEFT JOIN exchange_rates AS r ON r.currency = l.currency
