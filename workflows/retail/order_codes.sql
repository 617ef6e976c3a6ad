-- The distinct stock codes of each order, over all its lines.
SELECT invoice_no, codes
FROM invoice_parts
WHERE is_order AND whole
UNION ALL
SELECT invoice_no, codes
FROM split_invoices
WHERE ltrim(invoice_no, '0123456789') = ''
