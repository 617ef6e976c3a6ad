// Package cars defines dealer inventory feeds: many providers' layouts, merged
// into one table that knows which cars have been sold.
package cars

import (
	"embed"
	"time"

	"github.com/waybill-etl/waybill/pipeline"
)

// Car is one vehicle at one dealership. The layouts say under which header each field arrives.
type Car struct {
	DealershipID string `db:"dealership_id" validate:"required"`
	// The check digit is not enforced, since only some markets use it.
	VIN                string     `db:"vin" upper:"true" validate:"required,alphanum,excludesall=IOQ,max=17,len_unless=17 dealer_year lt 1981"`
	Mileage            *int       `db:"mileage"`
	IsNew              *bool      `db:"is_new"`
	StockNumber        *string    `db:"stock_number"`
	Year               *int       `db:"dealer_year" from:"Year"`
	Make               *string    `db:"dealer_make" from:"Make"`
	Model              *string    `db:"dealer_model" from:"Model"`
	Trim               *string    `db:"dealer_trim" from:"Trim"`
	ModelNumber        *string    `db:"dealer_model_number"`
	MSRP               *int       `db:"dealer_msrp" from:"MSRP"`
	Invoice            *int       `db:"dealer_invoice" from:"Invoice"`
	Body               *string    `db:"dealer_body" from:"Body"`
	EntryDate          *time.Time `db:"dealer_inventory_entry_date" type:"date"`
	ExteriorColor      *string    `db:"dealer_exterior_color_description"`
	InteriorColor      *string    `db:"dealer_interior_color_description"`
	ExteriorColorCode  *string    `db:"dealer_exterior_color_code"`
	InteriorColorCode  *string    `db:"dealer_interior_color_code"`
	Transmission       *string    `db:"dealer_transmission_name" from:"Transmission"`
	OptionCodes        []string   `db:"dealer_installed_option_codes"`
	OptionDescriptions []string   `db:"dealer_installed_option_descriptions"`
	AdditionalSpecs    *string    `db:"dealer_additional_specs"`
	Doors              *string    `db:"dealer_doors"`
	DriveType          *string    `db:"dealer_drive_type"`
	Images             []string   `db:"dealer_images"`
	Certified          *bool      `db:"dealer_certified" from:"Certified"`
}

//go:embed *.sql report/*.sql
var files embed.FS

// Spec returns the cars pipeline.
func Spec() pipeline.Spec {
	sql := pipeline.Queries(files)
	return pipeline.Spec{
		Name:        "cars",
		Description: "Dealer inventory from the feeds of several providers",
		Tables: []pipeline.Table{{
			Name:        "dealer_data",
			Key:         []string{"dealership_id", "vin"},
			CompleteFor: []string{"dealership_id"},
			Columns:     pipeline.Columns[Car](),
			Layouts:     []pipeline.Layout{provider1(), provider2()},
			RejectsView: "dealer_data_log",
			Bookkeeping: pipeline.Bookkeeping{Hash: "hash", UpdatedAt: "updated_at"},
		}},
		Params: []pipeline.Param{
			{Name: "silent_days", Type: pipeline.Integer, Default: "7", Validate: "required,gte=1", Description: "days without a change in its stock after which a dealership is silent"},
		},
		Derived: []pipeline.Derived{
			{Name: "monthly_inventory", SQL: sql("monthly_inventory")},
			{Name: "silent_dealerships", SQL: sql("silent_dealerships")},
			// These views have a row for each car, so Internal keeps them out of each run's exports.
			{Name: "price_history", SQL: sql("price_history"), View: true, Internal: true},
			{Name: "days_in_stock", SQL: sql("days_in_stock"), View: true, Internal: true},
		},
		Report: []pipeline.Section{
			{Title: "Inventory", SQL: sql("report/totals"), Finding: true, Note: "A car counts as sold once its dealership's feed stops listing it."},
			{Title: "What arrived, changed and was sold", SQL: sql("report/changes"), Note: "Cars in each of the latest runs, newest first."},
			{
				Title: "Silent dealerships", SQL: sql("report/silent"), File: "silent_dealerships.csv",
				Note: "No car has arrived, changed or been sold there: the feed has stopped, or repeats itself.",
			},
			{Title: "Latest price changes", SQL: sql("report/price_changes"), Note: "Ten of the cars that changed last. The view price_history has all."},
			{Title: "Average days in stock of sold cars", SQL: sql("report/days_to_sell"), Note: "From a car's entry date to the first feed without it."},
			{Title: "Inventory by month of arrival", SQL: sql("report/months"), Chart: pipeline.BarChart, Unit: "cars", File: "monthly_inventory.csv"},
			{Title: "Largest dealerships", SQL: sql("report/largest"), Chart: pipeline.BarChart, Unit: "cars", File: "monthly_inventory.csv"},
			{
				Title: "Inventory by dealership and month", SQL: sql("report/dealerships"), File: "monthly_inventory.csv",
				Note: "Cars in stock by when they arrived, counting back from the latest month in any feed.",
			},
		},
	}
}
