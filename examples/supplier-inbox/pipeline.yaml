name: supply
tables:
  prices:
    files: "{supplier}/stock_{as_of}.csv"
    key: [supplier, sku]
    complete_for: supplier
    columns:
      supplier: text
      sku: text
      price: {type: decimal, validate: "required,gt=0"}
    layouts:
      bauer:
        files: "bauer/*"
        decimal: comma
        headers: {sku: Artikel, price: Preis}
    hold_if:
      price jump: |
        SELECT sku, p.price AS old_price, i.price AS new_price
        FROM incoming i JOIN prices p USING (supplier, sku)
        WHERE i.price > 10 * p.price
    freshness: {deadline: "0 6 * * 1-5", timezone: Europe/Paris}
