package activities

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// Result is a workflow's result: the part of a run's summary that contains no cell values.
type Result struct {
	lifecycle.RunOutcome
	Pipeline  string                   `json:"pipeline,omitempty"`
	Published bool                     `json:"published"`
	DryRun    bool                     `json:"dry_run,omitempty"`
	Tables    map[string]ledger.Counts `json:"tables,omitempty"`
	HeldFiles int                      `json:"held_files"`
	// RepeatedHeldFiles is the number of the held files that an earlier run has reported.
	RepeatedHeldFiles int `json:"repeated_held_files,omitempty"`
}

// Finished is a run's Result, with the webhook calls that are due apart from those for failures and held files.
type Finished struct {
	Result
	NotifiesLoad    bool `json:"notifies_load,omitempty"`
	ChecksFreshness bool `json:"checks_freshness,omitempty"`
}

// Finish records the run's outcome, drops its staging data and releases its schema.
func (a *Activities) Finish(ctx context.Context, outcome lifecycle.RunOutcome) (Finished, error) {
	run, err := a.Store.GetRun(ctx, getExecution(ctx))
	if errors.Is(err, store.ErrRunNotFound) {
		return Finished{RunOutcome: outcome}, nil
	} else if err != nil {
		return Finished{}, err
	}
	storedOutcome, err := lifecycle.ApplyOriginFailures(ctx, a.Store, run, outcome)
	if err != nil {
		return Finished{}, err
	}
	if storedOutcome != outcome {
		// The stored error quotes what servers have answered.
		outcome.Error = "an input could not be listed, downloaded or archived"
	}
	summary, err := lifecycle.FinalizeRun(ctx, a.Store, run, storedOutcome)
	outcome.Status = summary.Status
	repeated := slices.DeleteFunc(slices.Clone(summary.Held), func(held ledger.Held) bool { return !held.IsRepeated })
	finished := Finished{RunOutcome: outcome, Pipeline: summary.Pipeline, Published: summary.Published, DryRun: summary.DryRun,
		Tables: summary.Tables, HeldFiles: len(summary.Held), RepeatedHeldFiles: len(repeated)}
	if a.WebhookURL != "" && summary.Published {
		finished.NotifiesLoad = a.NotifiesLoads && hasLoaded(summary)
		finished.ChecksFreshness = slices.ContainsFunc(run.Job.Spec.Tables, func(t pipeline.Table) bool { return freshness.ListRules(&t) != nil })
	}
	return finished, err
}

// hasLoaded reports whether a run loaded a delivery, or wrote rows without one, as a replay of fixed rejects does.
func hasLoaded(run ledger.Run) bool {
	for _, counts := range run.Tables {
		if counts.Inserted+counts.Updated > 0 {
			return true
		}
	}
	return slices.ContainsFunc(run.Deliveries, func(d ledger.Delivery) bool { return d.Status == string(delivery.Loaded) })
}
