SELECT
  index,
  date,
  coalesce(store_id, (SELECT store_id FROM sales_fills)) AS store_id,
  coalesce(dept, (SELECT dept FROM sales_fills)) AS dept,
  coalesce(weekly_sales, (SELECT weekly_sales FROM sales_fills)) AS weekly_sales,
  coalesce(is_holiday::integer, (SELECT isholiday FROM extra_fills)) AS isholiday,
  coalesce(cpi, (SELECT cpi FROM extra_fills)) AS cpi,
  coalesce(unemployment, (SELECT unemployment FROM extra_fills)) AS unemployment
FROM grocery_sales
JOIN extra_data USING (index)
