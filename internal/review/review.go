// Package review turns a person's request to accept or revert deliveries into a job's store.Review,
// and retrieves the retained bytes of a delivery.
package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// Action is what a person asks for.
type Action string

// The actions.
const (
	Accept Action = "accept"
	Revert Action = "revert"
)

// Request names the deliveries to accept or revert.
type Request struct {
	Action Action
	// Targets are delivery IDs and paths.
	Targets []string
	// Run, if set, stands for the deliveries that it loaded.
	Run           *store.Run
	Actor, Reason string
}

// Resolve returns the Review that carries out request on the tables of job.
// The error is a *TargetError if a target does not identify a delivery of the job's schema.
func Resolve(ctx context.Context, tx pgx.Tx, job store.Job, request Request) (*store.Review, error) {
	var ids []int64
	for _, target := range request.Targets {
		refs, err := findTarget(ctx, tx, job.Schema, target)
		if err != nil {
			return nil, err
		}
		// A workbook or an archive has several deliveries, of which some may need no action.
		eligible, refusals := selectEligible(job, request.Action, refs)
		if len(eligible) == 0 {
			return nil, refusals[len(refusals)-1]
		}
		ids = append(ids, eligible...)
	}
	if request.Run != nil {
		loaded, err := resolveRun(ctx, tx, job, *request.Run)
		if err != nil {
			return nil, err
		}
		ids = append(ids, loaded...)
	}
	slices.Sort(ids)
	review := &store.Review{Actor: request.Actor, Reason: request.Reason}
	if request.Action == Accept {
		review.Accept = slices.Compact(ids)
	} else {
		review.Revert = slices.Compact(ids)
	}
	return review, nil
}

func resolveRun(ctx context.Context, tx pgx.Tx, job store.Job, run store.Run) ([]int64, error) {
	if run.Job.Schema != job.Schema {
		return nil, newTargetError("run %s is of the schema %s, not %s; check PIPELINE and --schema", run.Name, run.Job.Schema, job.Schema)
	}
	refs, err := store.FindDeliveriesLoadedBy(ctx, tx, run)
	if err != nil {
		return nil, err
	}
	eligible, refusals := selectEligible(job, Revert, refs)
	switch {
	case len(refs) == 0:
		return nil, fmt.Errorf("run %s loaded no delivery, or all that it loaded are reverted already", run.Name)
	case len(refusals) > 0 && len(eligible) > 0:
		return nil, fmt.Errorf("%w; to revert the other deliveries of run %s, pass their IDs: %s", refusals[0], run.Name, strings.Trim(fmt.Sprint(eligible), "[]"))
	case len(refusals) > 0:
		return nil, refusals[0]
	}
	return eligible, nil
}

// selectEligible returns the IDs of the deliveries to which action applies, and an error for each of the others.
func selectEligible(job store.Job, action Action, refs []store.DeliveryRef) (ids []int64, refusals []error) {
	for _, ref := range refs {
		if err := checkEligible(job.Spec.Tables, action, ref); err != nil {
			refusals = append(refusals, fmt.Errorf("cannot %s delivery %d (%s): %w", action, ref.ID, ref.Location, err))
		} else {
			ids = append(ids, ref.ID)
		}
	}
	return ids, refusals
}

func checkEligible(tables []pipeline.Table, action Action, ref store.DeliveryRef) error {
	index := slices.IndexFunc(tables, func(t pipeline.Table) bool { return t.Name == ref.Table })
	switch {
	case ref.Table == store.NoTable && action == Accept:
		return errors.New("it fits no table; correct the file or the definition, and run the pipeline again")
	case ref.Table == store.NoTable && ref.Status != delivery.Held:
		return fmt.Errorf("it is %s already", ref.Status)
	case ref.Table == store.NoTable:
		return nil
	case index < 0:
		return fmt.Errorf("the pipeline no longer has its table %s", ref.Table)
	case delivery.Rules{Mode: tables[index].Mode}.Replaces():
		return fmt.Errorf("%s is a replace table, which holds exactly the files of its last run; run the pipeline on the files that it should hold", ref.Table)
	case action == Revert && ref.Status == delivery.Reverted:
		return errors.New("it is reverted already")
	case action == Revert:
		return nil
	case ref.Status == delivery.Loaded:
		return errors.New("it is loaded already")
	case ref.Status == delivery.Superseded && ref.ReplacedBy == 0:
		return errors.New("it is superseded")
	case ref.Status == delivery.Superseded:
		return fmt.Errorf("it is superseded by delivery %d; revert that one to restore it", ref.ReplacedBy)
	case ref.Status == delivery.Pending && ref.SHA256 == "":
		return fmt.Errorf("its bytes have not been read: %s", ref.Hold.Message)
	}
	return nil
}
