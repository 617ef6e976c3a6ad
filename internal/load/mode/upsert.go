package mode

import (
	"context"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/timeline"
)

// upsertMode keeps, for each key, the row of the newest delivery that has it.
type upsertMode struct{}

// ComputeChanges applies the deliveries in their order. Holding one changes what the others correct and remove,
// so it then starts over.
func (upsertMode) ComputeChanges(ctx context.Context, in *Input) (*changeset.ChangeSet, error) {
	k, err := newKeyedTable(ctx, in, timeline.Options{Complete: in.Table.IsComplete(), RewritesAll: in.Plan.RecomputesAll})
	if err != nil {
		return nil, err
	}
	if err := k.holdShortenedValues(ctx); err != nil {
		return nil, err
	}
	rules := newRuleChecker(in)
	for held := true; held; {
		if held, err = k.applyDeliveries(ctx, rules); err != nil {
			return nil, err
		}
	}
	if err := rules.close(ctx); err != nil {
		return nil, err
	}
	in.Plan.Finalize()
	return k.buildChangeSet(ctx)
}

// applyDeliveries makes one attempt, and reports whether it held a delivery.
func (k *keyedTable) applyDeliveries(ctx context.Context, rules *ruleChecker) (held bool, err error) {
	inspector := newInspector(ctx, k)
	if err := k.Plan.CompareKeyed(inspector); err != nil {
		return false, err
	}
	if held, err = k.holdLossyCorrections(inspector); held || err != nil {
		return held, err
	}
	partitions, held, err := k.Plan.ListPartitions()
	if held || err != nil {
		return held, err
	}
	if err := k.startTimeline(ctx, partitions); err != nil {
		return false, err
	}
	unterminated := k.Plan.ListUnterminated()
	for _, partition := range partitions {
		if err := rules.startPartition(ctx, partition.Rewinds); err != nil {
			return false, err
		}
		stopped, err := k.timeline.Apply(partition.Steps, func(step delivery.Step, effects delivery.Effects) (bool, error) {
			if held, err := rules.checkStep(ctx, step); held || err != nil {
				return held, err
			}
			return k.Plan.JudgeStep(step, effects, unterminated, inspector)
		})
		if err != nil {
			return false, err
		}
		held = held || stopped
	}
	return held, nil
}

// holdLossyCorrections holds the corrections that lack too many keys of their originals.
func (k *keyedTable) holdLossyCorrections(inspector *inspector) (held bool, err error) {
	byID := k.Plan.IndexByID()
	for _, original := range k.Plan.ListCorrected() {
		correction := byID[original.ReplacedBy]
		originalKeys, err := inspector.listKeys(original)
		if err != nil {
			return false, err
		}
		shared, _, err := inspector.CountSharedKeys(correction, original)
		if err != nil {
			return false, err
		}
		count := int64(len(originalKeys))
		held = k.Plan.JudgeCorrection(correction, original, count-shared, count) || held
	}
	return held, nil
}
