SELECT store_id, date_part('month', date)::integer AS month, dept, isholiday, weekly_sales, cpi, unemployment, index
FROM filled_sales
WHERE weekly_sales > @min_sales
