# yaml-language-server: $schema=../../docs/pipeline.schema.json
name: shop
description: Customers, their orders and the orders' lines

tables:
  customers:
    files: customers*
    key: [customer_id]
    columns:
      customer_id: text # not an integer, so that 0001 keeps its zeros
      name: {type: text, validate: required}
      email: {type: text, validate: email}
      country: {type: text, upper: true, validate: iso3166_1_alpha2}

  orders:
    files: orders*
    key: [order_no]
    columns:
      order_no: integer
      customer_id: {type: text, validate: required}
      order_date: {type: date, format: DD/MM/YYYY, validate: required}
      status: {type: text, validate: "required,oneof=open shipped cancelled"}
    references: {customer_id: customers}

  order_lines:
    files: order_lines*
    key: [order_no, line]
    columns:
      order_no: integer
      line: integer
      product: {type: text, validate: required}
      quantity: {type: integer, validate: "required,gte=1"}
      unit_price: {type: decimal, validate: "required,gte=0"}
      total: {type: decimal, sql: quantity * unit_price}
    references: {order_no: orders}

checks:
  shipped orders have lines: |
    SELECT order_no
    FROM orders
    WHERE status = 'shipped' AND order_no NOT IN (SELECT order_no FROM order_lines)

derived:
  revenue_by_month: |
    SELECT to_char(order_date, 'YYYY-MM') AS month, round(sum(total), 2) AS revenue
    FROM order_lines
    JOIN orders USING (order_no)
    WHERE status <> 'cancelled'
    GROUP BY month

report:
  Revenue by month:
    chart: bar
    unit: EUR
    finding: true
    sql: SELECT month, revenue FROM revenue_by_month ORDER BY month
