package derive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/mine"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/reuse"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// Mined counts what MineBaskets found.
type Mined struct {
	Baskets  int `json:"baskets"`
	Itemsets int `json:"itemsets"`
	Rules    int `json:"rules"`
}

// MineBaskets fills the step's table of rules, and its table of itemsets.
func MineBaskets(ctx context.Context, step *store.Step) (Mined, error) {
	job := step.Run.Job
	spec := job.Spec.Baskets[slices.IndexFunc(job.Spec.Baskets, func(b pipeline.Baskets) bool { return b.Rules == step.Table })]
	product := reuse.NewTableProduct(ctx, step, step.BindQuery(spec.SQL), fmt.Sprint(spec, job.Values), spec.Rules, spec.Itemsets)
	mined, _, err := reuse.Compute(ctx, step, product, func() (Mined, error) { return mineBaskets(ctx, step, spec) })
	return mined, err
}

func mineBaskets(ctx context.Context, step *store.Step, spec pipeline.Baskets) (Mined, error) {
	job := step.Run.Job
	// Spec.Values has checked all settings. A blank number is 0.
	resolveRatio := func(setting string) *big.Rat {
		ratio, _ := new(big.Rat).SetString(cmp.Or(job.Values.Resolve(setting), "0"))
		return ratio
	}
	resolveCount := func(setting string) int {
		count, _ := strconv.Atoi(job.Values.Resolve(setting))
		return count
	}
	minSize, maxSize := resolveCount(spec.MinSize), resolveCount(spec.MaxSize)
	options := mine.Options{
		Target: cmp.Or(mine.Target(job.Values.Resolve(spec.Target)), mine.Frequent), MinSupport: resolveRatio(spec.MinSupport),
		Top: resolveCount(spec.Top), MaxLength: resolveCount(spec.MaxLength),
		MinConfidence: resolveRatio(spec.MinConfidence), MinLift: resolveRatio(spec.MinLift), PruneRedundant: job.Values.Resolve(spec.PruneRedundant) == "true",
	}

	var baskets mine.Baskets
	if err := pg.WithUserSearchPath(ctx, step.Tx, func() error {
		return readBaskets(ctx, step.Tx, step.BindQuery(spec.SQL), func(items [][]byte) { baskets.Add(items, minSize, maxSize) })
	}); err != nil {
		return Mined{}, fmt.Errorf("the baskets for %s: %w", spec.Rules, err)
	}
	itemsets, rules, err := mine.Mine(ctx, &baskets, options)
	if _, isTooMany := errors.AsType[*mine.TooManyError](err); isTooMany {
		return Mined{}, fault.NonRetryable("%s: %s", spec.Rules, err.Error())
	} else if err != nil {
		return Mined{}, err
	}

	total := float64(baskets.Len())
	err = writeMined(ctx, step, spec.Itemsets, itemsetShape, pgx.CopyFromSlice(len(itemsets), func(i int) ([]any, error) {
		set := itemsets[i]
		return []any{set.Items, set.Count, float64(set.Count) / total}, nil
	}))
	if err != nil {
		return Mined{}, err
	}
	err = writeMined(ctx, step, spec.Rules, ruleShape, pgx.CopyFromSlice(len(rules), func(i int) ([]any, error) {
		r := rules[i]
		return []any{r.Antecedent, r.Consequent, r.Count, r.Support(), r.Confidence(), r.Lift(), r.Leverage(), r.Conviction(), r.PValue()}, nil
	}))
	return Mined{Baskets: baskets.Len(), Itemsets: len(itemsets), Rules: len(rules)}, err
}

// buildBasketQuery turns (basket, item) or (basket, items) into (basket, items), with each basket's rows together.
func buildBasketQuery(ctx context.Context, tx pgx.Tx, query pg.Query) (pg.Query, error) {
	fields, err := query.Selected().Fields(ctx, tx)
	switch {
	case err != nil:
		return query, err
	case len(fields) != 2:
		return query, fault.NonRetryable("the query of baskets must return two columns, the basket and the item, but returns %d", len(fields))
	}
	if known, ok := tx.Conn().TypeMap().TypeForOID(fields[1].DataTypeOID); ok {
		if _, isArray := known.Codec.(*pgtype.ArrayCodec); isArray {
			// OFFSET keeps the sort above the query, where the rows are fewest.
			return query.Within("SELECT basket, items::text[] FROM (SELECT * FROM (", ") query OFFSET 0) q (basket, items) WHERE basket IS NOT NULL AND items IS NOT NULL ORDER BY 1"), nil
		}
	}
	return query.Within("SELECT basket, array_agg(item::text) FROM (", ") q (basket, item) WHERE basket IS NOT NULL GROUP BY 1"), nil
}

func readBaskets(ctx context.Context, tx pgx.Tx, query pg.Query, add func(items [][]byte)) error {
	query, err := buildBasketQuery(ctx, tx, query)
	if err != nil {
		return err
	}
	var basket, arrays []byte
	var items [][]byte
	result := query.StartAs(ctx, tx, pgx.BinaryFormatCode)
	for result.NextRow() {
		row := result.Values()
		if !bytes.Equal(row[0], basket) && len(items) > 0 {
			add(items)
			items, arrays = items[:0], arrays[:0]
		}
		// The row's bytes last only until the next.
		basket, arrays = append(basket[:0], row[0]...), append(arrays, row[1]...)
		for item := range pg.Elements(arrays[len(arrays)-len(row[1]):]) {
			if item != nil {
				items = append(items, item)
			}
		}
	}
	if len(items) > 0 {
		add(items)
	}
	_, err = result.Close()
	return err
}
