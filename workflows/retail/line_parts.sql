-- Lines of an invoice that agree in time, country, customer and in being sold
-- make one part. Grouping 64 pages at a time keeps the work in the cache and off
-- the disk; an invoice that spans two such ranges just has one more part.
SELECT invoice_no, ltrim(invoice_no, '0123456789') = '' AS is_order, invoice_date, customer_id, sold, country, amount, codes
FROM generate_series(0, pg_relation_size('retail_sales') / current_setting('block_size')::integer, 64) AS page, LATERAL (
  SELECT
    invoice_no COLLATE "C" AS invoice_no,
    invoice_date,
    customer_id,
    total_price > 0 AS sold,
    country COLLATE "C" AS country,
    sum(total_price) AS amount,
    -- A tsvector is a set of texts, made far faster than by DISTINCT.
    array_to_tsvector(array_agg(stock_code)) AS codes
  FROM retail_sales
  WHERE ctid >= format('(%s,0)', page)::tid AND ctid < format('(%s,0)', page + 64)::tid
  GROUP BY 1, 2, 3, 4, 5
) AS parts
