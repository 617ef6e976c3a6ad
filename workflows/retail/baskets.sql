-- The miner joins an order's parts. One item too many is enough for it to drop a large basket.
SELECT invoice_no, (tsvector_to_array(ts_delete(array_to_tsvector(ARRAY(
  SELECT left(unnest(tsvector_to_array(ts_delete(codes, @drop_codes))), coalesce(nullif(@code_length, 0), 100))
)), @drop_items)))[:CASE WHEN @max_basket BETWEEN 1 AND 100000 THEN @max_basket + 1 ELSE length(codes) END]
FROM line_parts
WHERE is_order
