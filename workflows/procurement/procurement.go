// Package procurement defines a purchasing database made from the five exports
// of an eProcurement tool.
package procurement

import (
	"embed"

	"github.com/waybill-etl/waybill/pipeline"
)

//go:embed *.sql report/*.sql
var files embed.FS

// Spec returns the procurement pipeline.
func Spec() pipeline.Spec {
	sql := pipeline.Queries(files)
	monthFirst := []pipeline.Layout{{Name: pipeline.DefaultLayout, DateOrder: pipeline.MonthFirst}}
	return pipeline.Spec{
		Name:        "procurement",
		Description: "Purchase orders, their lines and approvals, reconciled into one database",
		Tables: []pipeline.Table{
			{Name: "exchange_rates", Optional: true, Key: []string{"currency"}, Columns: pipeline.Columns[ExchangeRate]()},
			{
				Name: "star_data", Optional: true, Key: []string{"star_family"}, Columns: pipeline.Columns[StarFamily](),
				// A row without a family is a heading.
				Skip: []pipeline.Skip{{Column: "star_family"}},
			},
			{Name: "order_header", Optional: true, Key: []string{"po_number"}, Columns: pipeline.Columns[Order](), Layouts: monthFirst},
			{
				Name: "order_lines", Optional: true, Key: []string{"po_key"}, Columns: pipeline.Columns[OrderLine](),
				References: []pipeline.Reference{
					{Columns: []string{"po_number"}, Table: "order_header"},
					{Columns: []string{"currency"}, Table: "exchange_rates"},
				},
				Orphans: "old_order_lines",
			},
			{Name: "approval_data", Mode: pipeline.Replace, Optional: true, Columns: pipeline.Columns[Approval](), Layouts: monthFirst},
		},
		Derived: []pipeline.Derived{
			{Name: "order_details", SQL: sql("order_details"), View: true, OrderBy: "po_number, line"},
			{Name: "order_spend", SQL: sql("order_spend"), Internal: true},
			{Name: "spend_by_month", SQL: sql("spend_by_month")},
			{Name: "spend_by_classification", SQL: sql("spend_by_classification")},
			{Name: "approval_times", SQL: sql("approval_times")},
			{Name: "order_mismatches", SQL: sql("order_mismatches")},
		},
		Exports: []pipeline.Export{{File: "old_order_lines.csv", SQL: sql("old_order_lines")}},
		Report: []pipeline.Section{
			{Title: "Purchasing", SQL: sql("report/totals"), Finding: true, Note: "Cancelled orders are left out of orders and spend."},
			{Title: "Spend by month", SQL: sql("report/months"), Chart: pipeline.BarChart, Unit: "EUR", File: "spend_by_month.csv"},
			{Title: "Spend by classification", SQL: sql("report/classifications"), Chart: pipeline.BarChart, Unit: "EUR", File: "spend_by_classification.csv"},
			{Title: "Approval times", SQL: sql("report/approval_times"), Chart: pipeline.BarChart, Unit: "approvals"},
			{Title: "Slowest approvers", SQL: sql("report/approvers"), File: "approval_times.csv"},
			{
				Title: "Lines waiting for their order", SQL: sql("report/waiting"), File: "old_order_lines.csv",
				Note: "These are in old_order_lines and not in the spend. Each moves to order_lines once its order and currency are known.",
			},
			{
				Title: "Mismatched orders", SQL: sql("report/mismatches"), File: "order_mismatches.csv",
				Note: "Orders that have no lines, or whose total is not the sum of their lines.",
			},
		},
	}
}
