SELECT line_parts.*, split_invoices.invoice_no IS NULL AS whole
FROM line_parts
LEFT JOIN split_invoices USING (invoice_no)
