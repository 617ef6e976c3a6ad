// Package sales defines weekly store sales around holidays: a PostgreSQL table
// joined to a Parquet file, with gaps filled.
package sales

import (
	"embed"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/waybill-etl/waybill/pipeline"
)

// WeeklySales is what one department of a store sold in the week up to Date.
type WeeklySales struct {
	Index       int               `db:"index" validate:"required"`
	StoreID     *int              `db:"store_id" from:"Store_ID"`
	Date        *time.Time        `db:"date" type:"date" from:"Date"`
	Dept        *int              `db:"dept" from:"Dept"`
	WeeklySales *udecimal.Decimal `db:"weekly_sales" from:"Weekly_Sales"`
}

// Conditions are the circumstances of the WeeklySales with the same Index.
type Conditions struct {
	Index        int      `db:"index" validate:"required"`
	IsHoliday    *bool    `db:"is_holiday" from:"IsHoliday"`
	CPI          *float64 `db:"cpi" from:"CPI"`
	Unemployment *float64 `db:"unemployment" from:"Unemployment"`
}

//go:embed *.sql export/*.sql report/*.sql
var files embed.FS

// Spec returns the sales pipeline.
func Spec() pipeline.Spec {
	sql := pipeline.Queries(files)
	return pipeline.Spec{
		Name:        "sales",
		Description: "Weekly sales around holidays, from a PostgreSQL table and a Parquet file",
		Params: []pipeline.Param{
			{Name: "table", Type: pipeline.Text, Default: "public.grocery_sales", Validate: "required", Description: "the table to read when no grocery_sales file is given"},
			{Name: "min_sales", Type: pipeline.Decimal, Default: "10000", Description: "clean_data keeps weekly sales above this"},
			{Name: "fill", Type: pipeline.Text, Default: "median", Validate: "required,oneof=median mean", Description: "what stands in for a missing number"},
		},
		Tables: []pipeline.Table{
			{
				Name: "grocery_sales", Mode: pipeline.Replace, Key: []string{"index"},
				Files:    []string{"grocery_sales*"},
				Postgres: &pipeline.Postgres{Table: "@table", URLFrom: "WAYBILL_SOURCE_URL"},
				Columns:  pipeline.Columns[WeeklySales](),
			},
			{
				Name: "extra_data", Mode: pipeline.Replace, Key: []string{"index"},
				Files:   []string{"extra_data*", "*.parquet"},
				Columns: pipeline.Columns[Conditions](),
			},
		},
		Derived: []pipeline.Derived{
			{Name: "unmatched_rows", SQL: sql("unmatched_rows")},
			{Name: "sales_fills", SQL: sql("sales_fills"), Internal: true},
			{Name: "extra_fills", SQL: sql("extra_fills"), Internal: true},
			{Name: "filled_sales", SQL: sql("filled_sales"), Internal: true, View: true},
			{Name: "clean_data", SQL: sql("clean_data")},
			{Name: "agg_data", SQL: sql("agg_data")},
			{Name: "holiday_sales", SQL: sql("holiday_sales")},
		},
		Exports: []pipeline.Export{
			{File: "clean_data.csv", SQL: sql("export/clean_data")},
			{File: "agg_data.csv", SQL: sql("export/agg_data")},
		},
		Report: []pipeline.Section{
			{
				Title: "Average weekly sales by month", SQL: sql("report/monthly"), Chart: pipeline.BarChart, Unit: "USD", File: "agg_data.csv",
				Note: "Per department and week, over the rows of clean_data.",
			},
			{
				Title: "Holiday uplift", SQL: sql("report/uplift"), Chart: pipeline.BarChart, Unit: "%", File: "holiday_sales.csv",
				Note: "Average weekly sales against those of ordinary weeks.",
			},
			{Title: "Sales in holiday weeks", SQL: sql("report/holidays"), File: "holiday_sales.csv", Finding: true},
		},
	}
}
