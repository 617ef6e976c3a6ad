-- Nearly every invoice is a single part. These are the others, with the distinct stock codes of all their parts.
SELECT invoice_no, string_agg(codes::text, ' ')::tsvector AS codes
FROM line_parts
WHERE invoice_no IN (SELECT invoice_no FROM line_parts GROUP BY invoice_no HAVING count(*) > 1)
GROUP BY invoice_no
