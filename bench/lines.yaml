# One large keyed file, with the checks that lines_polars.py makes.
name: lines
tables:
  order_lines:
    files: "*line*.csv"
    key: [po_number, line]
    columns:
      line: {type: integer, from: Line, validate: "required,gte=1"}
      po_number: {type: text, from: PO Number (Header), validate: required}
      order_status: {type: text, from: Order Status (Header)}
      transmission_method: {type: text, from: Order Transmission Status (Header)}
      item: {type: text, from: Item}
      line_total: {type: decimal, from: Line Total, validate: required}
      currency: {type: text, from: Currency, validate: "required,len=3"}
      account: {type: text, from: Account}
      chart_of_accounts: {type: text, from: Chart Of Accounts}
      contract_number: {type: text, from: Contract Number}
      erp: {type: text, from: ERP}
      item_classification: {type: text, from: Item Classification}
      accounting_total_currency: {type: text, from: Accounting Total Currency}
