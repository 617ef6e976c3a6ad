// Package retail defines sales analytics and market baskets over invoice lines
// in the layout of the UCI Online Retail data.
package retail

import (
	"embed"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/waybill-etl/waybill/pipeline"
)

// Sale is one line of an invoice. A return has a negative quantity.
type Sale struct {
	InvoiceNo   string           `db:"invoice_no" from:"InvoiceNo|Invoice" validate:"required"`
	StockCode   string           `db:"stock_code" from:"StockCode" validate:"required,max=100"`
	Description *string          `db:"description" from:"Description"`
	Quantity    int              `db:"quantity" from:"Quantity" validate:"required"`
	InvoiceDate time.Time        `db:"invoice_date" from:"InvoiceDate" validate:"required"`
	UnitPrice   udecimal.Decimal `db:"unit_price" from:"UnitPrice|Price" validate:"required"`
	CustomerID  *int             `db:"customer_id" from:"CustomerID|Customer ID"`
	Country     *string          `db:"country" from:"Country"`
	TotalPrice  udecimal.Decimal `db:"total_price" sql:"round(quantity * unit_price, 2)"`
}

//go:embed *.sql report/*.sql
var files embed.FS

// Spec returns the retail pipeline.
func Spec() pipeline.Spec {
	sql := pipeline.Queries(files)
	return pipeline.Spec{
		Name:        "retail",
		Description: "Sales analytics and market baskets from invoice lines",
		Params: []pipeline.Param{
			{Name: "min_support", Type: pipeline.Decimal, Default: "0.007", Validate: "gt=0,lte=1", Description: "least share of baskets that hold an itemset"},
			{Name: "min_confidence", Type: pipeline.Decimal, Default: "0.8", Validate: "gte=0,lte=1", Description: "least confidence of a rule"},
			{Name: "target", Type: pipeline.Text, Default: "frequent", Validate: "oneof=frequent closed maximal", Description: "which itemsets to keep: frequent, closed or maximal"},
			{Name: "top", Type: pipeline.Integer, Default: "0", Validate: "gte=0,lte=1000000", Description: "keep this many of the most frequent itemsets; 0 to use min_support"},
			{Name: "max_length", Type: pipeline.Integer, Default: "0", Validate: "gte=0", Description: "most items in an itemset or rule; 0 for any"},
			{Name: "min_lift", Type: pipeline.Decimal, Default: "0", Validate: "gte=0", Description: "least lift of a rule"},
			{Name: "prune_redundant", Type: pipeline.Boolean, Default: "false", Description: "drop a rule if one with a smaller antecedent is as confident"},
			{Name: "code_length", Type: pipeline.Integer, Default: "4", Validate: "gte=0,lte=100", Description: "characters of a stock code that make an item; 0 for all"},
			{Name: "min_basket", Type: pipeline.Integer, Default: "2", Validate: "gte=0", Description: "fewest distinct items in a basket"},
			{Name: "max_basket", Type: pipeline.Integer, Default: "9", Validate: "gte=0", Description: "most distinct items in a basket; 0 for any"},
			{Name: "drop_codes", Type: pipeline.List, Default: "DOT,POST,BANK CHARGES,M", Description: "stock codes to leave out of baskets"},
			{Name: "drop_items", Type: pipeline.List, Default: "8509", Description: "items to leave out of baskets"},
		},
		Tables: []pipeline.Table{{Name: "retail_sales", Columns: pipeline.Columns[Sale]()}},
		Derived: []pipeline.Derived{
			// Only the first two read the lines. All else starts from their far fewer rows.
			{Name: "line_parts", SQL: sql("line_parts"), Internal: true, AdditiveOver: "retail_sales"},
			{Name: "product_lines", SQL: sql("product_lines"), Internal: true, AdditiveOver: "retail_sales"},
			{Name: "split_invoices", SQL: sql("split_invoices"), Internal: true},
			{Name: "invoice_parts", SQL: sql("invoice_parts"), Internal: true, View: true},
			{Name: "order_codes", SQL: sql("order_codes"), Internal: true, View: true},
			{Name: "revenue_by_country", SQL: sql("revenue_by_country")},
			{Name: "country_metrics", SQL: sql("country_metrics")},
			{Name: "daily_activity", SQL: sql("daily_activity")},
			{Name: "hourly_activity", SQL: sql("hourly_activity")},
			{Name: "basket_sizes", SQL: sql("basket_sizes")},
			{Name: "top_items", SQL: sql("top_items"), OrderBy: `lines DESC, description`},
			{Name: "customer_value", SQL: sql("customer_value")},
		},
		Baskets: []pipeline.Baskets{{
			SQL:        sql("baskets"),
			MinSupport: "@min_support", MinConfidence: "@min_confidence",
			MinSize: "@min_basket", MaxSize: "@max_basket",
			Target: "@target", Top: "@top", MaxLength: "@max_length", MinLift: "@min_lift", PruneRedundant: "@prune_redundant",
		}},
		Report: []pipeline.Section{
			{
				Title: "Bought together", SQL: sql("report/rules"), File: "rules.csv", Finding: true,
				Note: "Confidence is how often the rule holds. Lift is how many times likelier than chance that is.",
			},
			{Title: "Revenue share of the top five countries", SQL: sql("report/country_share"), Chart: pipeline.PieChart, Unit: "GBP", File: "revenue_by_country.csv"},
			{Title: "Orders in the top five countries", SQL: sql("report/country_metrics"), File: "country_metrics.csv"},
			{Title: "Orders by day", SQL: sql("report/daily_orders"), Chart: pipeline.LineChart, Unit: "orders", File: "daily_activity.csv"},
			{Title: "Revenue by day", SQL: sql("report/daily_revenue"), Chart: pipeline.LineChart, Unit: "GBP", File: "daily_activity.csv"},
			{Title: "Orders by hour", SQL: sql("report/hourly_orders"), Chart: pipeline.BarChart, Unit: "orders", File: "hourly_activity.csv"},
			{Title: "Revenue by hour", SQL: sql("report/hourly_revenue"), Chart: pipeline.BarChart, Unit: "GBP", File: "hourly_activity.csv"},
			{
				Title: "Basket sizes", SQL: sql("report/basket_sizes"), Chart: pipeline.BarChart, Unit: "orders", File: "basket_sizes.csv",
				Note: "Orders by their number of distinct stock codes.",
			},
			{Title: "Top 20 items", SQL: sql("report/top_items"), Chart: pipeline.BarChart, Unit: "lines sold", File: "top_items.csv"},
			{
				Title: "Customer value", SQL: sql("report/customer_value"), Chart: pipeline.BarChart, Unit: "customers", File: "customer_value.csv",
				Note: "Customers by all that they bought, in thousands of pounds.",
			},
		},
	}
}
