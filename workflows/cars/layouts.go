package cars

import "github.com/waybill-etl/waybill/pipeline"

func provider1() pipeline.Layout {
	return pipeline.Layout{
		Name:          "provider1",
		ListSeparator: ",",
		True:          []string{"New"},
		False:         []string{"Used"},
		DateOrder:     pipeline.MonthFirst,
		Decimal:       pipeline.Dot,
		Headers: map[string]string{
			"dealership_id":                        "Dealer ID",
			"mileage":                              "Miles",
			"is_new":                               "Type",
			"stock_number":                         "Stock",
			"dealer_model_number":                  "ModelNumber",
			"dealer_inventory_entry_date":          "DateInStock",
			"dealer_exterior_color_description":    "ExteriorColor",
			"dealer_interior_color_description":    "InteriorColor",
			"dealer_exterior_color_code":           "ExteriorColorCode",
			"dealer_interior_color_code":           "InteriorColorCode",
			"dealer_installed_option_codes":        "OptionCode",
			"dealer_installed_option_descriptions": "OptionDescription",
			"dealer_additional_specs":              "AdditionalSpecs",
			"dealer_drive_type":                    "Drivetrain",
			"dealer_images":                        "ImageList",
		},
	}
}

func provider2() pipeline.Layout {
	return pipeline.Layout{
		Name:          "provider2",
		ListSeparator: "|",
		True:          []string{"N"},
		False:         []string{"U"},
		DateOrder:     pipeline.MonthFirst,
		Decimal:       pipeline.Dot,
		Headers: map[string]string{
			"dealership_id":                        "DealerId",
			"mileage":                              "Mileage",
			"is_new":                               "New/Used",
			"stock_number":                         "Stock #",
			"dealer_model_number":                  "Model Code",
			"dealer_inventory_entry_date":          "Inventory Date",
			"dealer_exterior_color_description":    "Exterior Color",
			"dealer_interior_color_description":    "Interior Color",
			"dealer_exterior_color_code":           "Exterior Color Code",
			"dealer_interior_color_code":           "Interior Color Code",
			"dealer_installed_option_codes":        "Option Codes",
			"dealer_installed_option_descriptions": "Options",
			"dealer_images":                        "Photos",
		},
	}
}
