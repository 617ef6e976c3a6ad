// Package reuse skips computing a derived table or a file if that would provably give what is there already.
package reuse

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// Product is something that a step computes from a query.
type Product struct {
	// Name is unique within the run's schema.
	Name  string
	Query pg.Query
	// Settings has whatever else the product depends on.
	Settings string
	// GetVersion returns a text that changes whenever the product does, or "" if there is none.
	GetVersion func() (string, error)
}

// NewTableProduct returns the Product that is some tables of the run's schema.
func NewTableProduct(ctx context.Context, step *store.Step, query pg.Query, settings string, names ...string) Product {
	return Product{Name: "table " + names[0], Query: query, Settings: settings, GetVersion: func() (string, error) {
		var idents []string
		for _, name := range names {
			idents = append(idents, pg.Ident(step.Run.Job.Schema, name))
		}
		oids, err := pg.QueryValues[uint32](ctx, step.Tx, "SELECT coalesce(to_regclass(ident)::oid, 0) FROM unnest($1::text[]) ident", idents)
		if err != nil {
			return "", err
		}
		return getTableVersions(ctx, step, oids)
	}}
}

// Compute calls compute, unless the product, its query and all that this reads are as they were after the last call.
// Then it returns that call's result, and isReused.
func Compute[Result any](ctx context.Context, step *store.Step, product Product, compute func() (Result, error)) (result Result, isReused bool, err error) {
	// The inputs come first, so that a write during compute makes the next run compute again.
	inputs, err := describeInputs(ctx, step, product.Query)
	if err != nil {
		return result, false, err
	}
	if inputs == "" {
		result, err = compute()
		return result, false, err
	}
	build, _ := debug.ReadBuildInfo()
	next := store.Computation{Basis: formatHash(fmt.Sprintf("%q", []string{build.Main.Version, fmt.Sprintf("%q", product.Query), product.Settings, inputs}))}
	last, err := step.GetComputation(ctx, product.Name)
	if err == nil && last.Basis == next.Basis && !step.Run.Job.Full {
		if next.Version, err = product.GetVersion(); err == nil && next.Version == last.Version {
			return result, true, json.Unmarshal(last.Result, &result)
		}
	}
	if err == nil {
		result, err = compute()
	}
	if err == nil {
		next.Version, err = product.GetVersion()
	}
	if err != nil || next.Version == "" {
		return result, false, err
	}
	if next.Result, err = json.Marshal(result); err != nil {
		return result, false, err
	}
	return result, false, step.SaveComputation(ctx, product.Name, next)
}

func formatHash(text string) string { return fmt.Sprintf("%x", xxh3.HashString128(text).Bytes()) }
