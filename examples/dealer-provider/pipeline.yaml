# yaml-language-server: $schema=../../docs/pipeline.schema.json
extends: cars

tables:
  dealer_data:
    layouts:
      provider3:
        # VIN, Year, Make and Model have the headers that cars knows already.
        headers:
          dealership_id: Outlet
          mileage: Odometer
          is_new: Condition
          dealer_msrp: Sticker Price
          dealer_inventory_entry_date: On Lot Since
          dealer_installed_option_descriptions: Equipment
        true: [factory new]
        false: [pre-owned]
        list_separator: /
        date_order: dmy
