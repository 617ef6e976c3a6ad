WITH cars_by_feed AS (
  SELECT dealership_id, _file, max(removed_at) AS last_sale, count(*) FILTER (WHERE removed_at IS NULL) AS in_stock
  FROM dealer_data
  GROUP BY dealership_id, _file
), dealerships AS (
  SELECT dealership_id, max(greatest(feed.as_of, last_sale)) AS last_change, sum(in_stock) AS in_stock
  FROM cars_by_feed
  LEFT JOIN waybill.deliveries AS feed ON feed.id = _file
  GROUP BY dealership_id
)
SELECT dealership_id, last_change, days_silent, in_stock
FROM (
  SELECT *, extract(day FROM max(last_change) OVER () - last_change)::integer AS days_silent FROM dealerships
) AS compared
WHERE days_silent >= @silent_days
