package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// check is two queries that must return the same rows: waybillSQL in Waybill's schema, and peerSQL in
// the peer's database, where the table file(line, n) holds the lines of the output file named by file.
type check struct {
	name, waybillSQL, peerSQL, file string
}

func newColumnCheck(columns, waybillTable, peerTable string) check {
	return check{name: waybillTable, waybillSQL: "SELECT " + columns + " FROM " + waybillTable, peerSQL: "SELECT " + columns + " FROM " + peerTable}
}

var (
	linesChecks = []check{newColumnCheck(`line, po_number, order_status, transmission_method, item, trim_scale(line_total),
		currency, account, chart_of_accounts, contract_number, erp, item_classification, accounting_total_currency`,
		"order_lines", "peer_lines")}

	carsChecks = []check{newColumnCheck(`dealership_id, vin, mileage, is_new, stock_number, dealer_year, dealer_make,
		dealer_model, dealer_trim, dealer_model_number, dealer_msrp, dealer_invoice, dealer_body,
		dealer_inventory_entry_date, dealer_exterior_color_description, dealer_interior_color_description,
		dealer_exterior_color_code, dealer_interior_color_code, dealer_transmission_name, dealer_installed_option_codes,
		dealer_installed_option_descriptions, dealer_additional_specs, dealer_drive_type, dealer_images, dealer_certified`,
		"dealer_data", "peer_dealer_data")}

	retailChecks = []check{
		newColumnCheck(`invoice_no, stock_code, btrim(description), quantity, invoice_date, trim_scale(unit_price),
			customer_id, country, trim_scale(total_price)`, "retail_sales", "peer_retail_sales"),
		{
			name: "revenue_by_country", file: "countries.csv",
			waybillSQL: `SELECT country, trim_scale(revenue) FROM revenue_by_country WHERE revenue > 0`,
			peerSQL:    `SELECT split_part(line, ',', 1), trim_scale(split_part(line, ',', 2)::numeric) FROM file WHERE n > 1`,
		},
		{
			name: "the numbers of itemsets and rules", file: stdoutFile,
			waybillSQL: `SELECT ARRAY[(SELECT count(*) FROM itemsets), (SELECT count(*) FROM rules)]`,
			peerSQL:    `SELECT regexp_match(line, '(\d+) itemsets, (\d+) rules') FROM file`,
		},
	}

	salesChecks = []check{
		{
			// The peers fill gaps in floating point, so the cents may differ.
			name: "clean_data", file: "clean_data.csv",
			waybillSQL: `SELECT store_id, dept, trunc(weekly_sales) FROM clean_data`,
			peerSQL: `SELECT split_part(line, ',', 1)::numeric::int, split_part(line, ',', 3)::numeric::int,
				trunc(split_part(line, ',', 5)::numeric) FROM file WHERE n > 1`,
		},
		{
			name: "agg_data", file: "agg_data.csv",
			waybillSQL: `SELECT month, trim_scale(avg_sales) FROM agg_data`,
			peerSQL:    `SELECT split_part(line, ',', 1)::numeric::int, trim_scale(split_part(line, ',', 2)::numeric) FROM file WHERE n > 1`,
		},
	}
)

// digest is an order-independent hash of a query's rows.
type digest struct {
	rowCount int64
	sum      string
}

// computeDigests returns the digest of each check for the runner's latest run.
func (r *runner) computeDigests(ctx context.Context, checks []check) ([]digest, error) {
	digests := make([]digest, len(checks))
	for i, c := range checks {
		query, lines := c.waybillSQL, []string{}
		if r.isPeer {
			query = c.peerSQL
		}
		if r.isPeer && c.file != "" {
			text, err := os.ReadFile(filepath.Join(r.directory, c.file))
			if err != nil {
				return nil, err
			}
			lines = strings.Split(strings.TrimSpace(string(text)), "\n")
		}
		err := r.db.QueryRow(ctx, `
			WITH file(line, n) AS (SELECT * FROM unnest($1::text[]) WITH ORDINALITY)
			SELECT count(*), coalesce(sum(hashtextextended(r::text, 0)), 0)::text FROM (`+query+`) r`,
			lines).Scan(&digests[i].rowCount, &digests[i].sum)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.name, err)
		}
	}
	return digests, nil
}

func compareDigests(checks []check, waybillDigests, otherDigests []digest, otherName string) error {
	for i, c := range checks {
		if waybillDigests[i] != otherDigests[i] {
			return fmt.Errorf("the results differ in %s, between the %d rows of Waybill and the %d of the %s", c.name, waybillDigests[i].rowCount, otherDigests[i].rowCount, otherName)
		}
	}
	return nil
}
