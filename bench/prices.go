package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const (
	// pricesDefinition is in the peers' directory. derivedDefinition is the same with derivedTables.
	pricesDefinition  = "prices.yaml"
	derivedDefinition = "prices-derived.yaml"
	derivedTables     = `
derived:
  price_changes: SELECT supplier, sku, valid_from, price - lag(price) OVER (PARTITION BY supplier, sku ORDER BY valid_from) AS change FROM prices_history
  largest_changes: SELECT supplier, sku, max(abs(change)) AS change FROM price_changes GROUP BY supplier, sku
`
)

var pricesChecks = []check{
	{
		name:       "prices",
		waybillSQL: "SELECT supplier, sku, description, category, trim_scale(price), currency, pack_size, lead_days FROM prices WHERE removed_at IS NULL",
		peerSQL:    "SELECT supplier, sku, description, category, trim_scale(price), currency, pack_size, lead_days FROM peer_prices",
	},
	{
		name:       "prices_history",
		waybillSQL: "SELECT supplier, sku, trim_scale(price), valid_from::date, valid_to::date FROM prices_history WHERE valid_to IS NOT NULL",
		peerSQL:    "SELECT supplier, sku, trim_scale(price), valid_from, valid_to FROM peer_price_history",
	},
}

func newPricesInput(name string, supplierCount, skuCount, dayCount int) input {
	return input{name, func(ctx context.Context, o options, directory string) error {
		return runGenerator(ctx, o, "inbox", filepath.Join(directory, "inbox"), "make_price_lists.py",
			"--suppliers", strconv.Itoa(supplierCount), "--skus", strconv.Itoa(max(o.scaleCount(skuCount), 400)), "--days", strconv.Itoa(dayCount))
	}}
}

// formatListName names a supplier's list of a day, from 1.
func formatListName(day int) string {
	return time.Date(2025, 1, day, 0, 0, 0, 0, time.UTC).Format("prices_2006-01-02.csv")
}

// selectDays selects the lists of some days, except the one at a path.
func selectDays(first, last int, except string) func(path string) bool {
	return func(path string) bool {
		return formatListName(first) <= filepath.Base(path) && filepath.Base(path) <= formatListName(last) && path != except
	}
}

// listPriceJobs returns the jobs whose inbox keeps its old files.
func listPriceJobs() []job {
	const night, smallNight = "price lists, one more night", "small lists, night 31"
	month, year := newPricesInput("prices", 20, 25_000, 28), newPricesInput("year", 28, 500, 366)
	late := filepath.Join("supplier07", formatListName(21))
	return []job{
		{
			name: "prices", pipeline: pricesDefinition, input: month, script: "history_polars.py", checks: pricesChecks,
			steps: []step{
				{title: "price lists, a backlog of 27 days", arrivals: selectDays(1, 27, ""), peerPath: inboxDirectory, target: 2},
				{title: night, arrivals: selectDays(28, 28, ""), peerPath: inboxDirectory, target: 2},
			},
		},
		{
			name: "late", pipeline: pricesDefinition, input: month,
			steps: []step{
				{title: "price lists, 9 days with one list missing", arrivals: selectDays(20, 28, late)},
				{title: "that list, a week late", arrivals: selectDays(21, 21, ""), limit: limit{night, 1}},
				{title: "that list, reverted", reverted: late, limit: limit{night, 1}},
			},
		},
		{
			name: "year", pipeline: pricesDefinition, input: year,
			steps: []step{
				{title: "small lists, 30 days", arrivals: selectDays(1, 30, "")},
				{title: smallNight, arrivals: selectDays(31, 31, "")},
				{title: "small lists, 334 more days", arrivals: selectDays(32, 365, "")},
				{title: "small lists, night 366", arrivals: selectDays(366, 366, ""), limit: limit{smallNight, 1.3}},
			},
		},
		{
			name: "idle", pipeline: derivedDefinition, input: year,
			steps: []step{
				{title: "10,248 small lists with derived tables", arrivals: selectDays(1, 366, "")},
				{title: "the same, nothing new", arrivals: selectDays(1, 366, ""), limit: limit{tinyTitle, 2}},
			},
		},
	}
}

func writePriceDefinitions(peersDirectory, directory string) error {
	definition, err := os.ReadFile(filepath.Join(peersDirectory, pricesDefinition))
	if err != nil {
		return fmt.Errorf("cannot read the price lists' definition: %w", err)
	}
	return errors.Join(os.WriteFile(filepath.Join(directory, pricesDefinition), definition, 0o644),
		os.WriteFile(filepath.Join(directory, derivedDefinition), append(definition, derivedTables...), 0o644))
}

// deliverFiles links the selected files of source into inbox, unless that has them.
func deliverFiles(source, inbox string, isSelected func(path string) bool) error {
	return fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isSelected(path) {
			return err
		}
		if err := os.MkdirAll(filepath.Join(inbox, filepath.Dir(path)), 0o755); err != nil {
			return err
		}
		if err := os.Link(filepath.Join(source, path), filepath.Join(inbox, path)); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}
