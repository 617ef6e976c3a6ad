package load

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

func describeListingFailures(listing origin.Listing) (failures []ledger.OriginFailure) {
	for _, failure := range listing.Failures {
		failures = append(failures, ledger.OriginFailure{Location: origin.Object{Path: failure.Path}.Location(), Operation: ledger.List, Cause: pg.SanitizeText(failure.Cause)})
	}
	return failures
}

// saveListingFailures stages failures for the Extract that follows the fetch batches, under the number before theirs.
func saveListingFailures(ctx context.Context, step *store.Step, failures []origin.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	return step.Staging().SaveFetch(ctx, numberBatch(step, 0), failures)
}

func readListingFailures(ctx context.Context, step *store.Step) ([]origin.Failure, error) {
	if step.Chunk == 0 {
		return nil, nil
	}
	failures, err := step.Staging().GetFetch[[]origin.Failure](ctx, numberBatch(step, 0))
	if errors.Is(err, store.ErrNotStaged) {
		return nil, nil
	}
	return failures, err
}

// refuseWithoutOrigin fails a run that has no source left.
func refuseWithoutOrigin(job store.Job, listing origin.Listing) error {
	if len(listing.Failures) == 0 || len(listing.Failures) < len(job.Paths) || slices.ContainsFunc(job.Spec.Tables, func(t pipeline.Table) bool { return t.Postgres != nil }) {
		return nil
	}
	return &fault.Error{Cause: ledger.FormatOriginFailures(describeListingFailures(listing)), Redacted: "an origin could not be listed"}
}

// applyFailures reports the paths that could not be listed and the files that could not be downloaded,
// and keeps each table from taking their files for gone.
func (s *inputSet) applyFailures(ctx context.Context, step *store.Step, planners []*tablePlanner) error {
	failures := describeListingFailures(s.listing)
	var unlisted, missing []string
	for _, failure := range failures {
		unlisted = append(unlisted, origin.GetBase(failure.Location))
	}
	for _, object := range s.listing.Objects {
		if file := s.fetched[identifyVersion(object)]; file != nil && file.Failure != "" {
			failures, missing = append(failures, ledger.OriginFailure{Location: file.Location, Operation: ledger.Download, Cause: file.Failure}), append(missing, file.Location)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	step.Summary.AddOriginFailures(failures)
	for _, p := range planners {
		// A pending file stays so, although it is not listed.
		p.inbox.Listed, p.mayLackInputs = len(unlisted) == 0, true
		groups, err := p.store.ListGroupsFrom(ctx, slices.Concat(unlisted, missing))
		if p.lacksInputs = len(groups) > 0 && !p.isFirstLoad(); err != nil {
			return err
		}
		if p.lacksInputs && p.rules.Replaces() {
			p.inbox, p.body.Locations = delivery.Inbox{}, nil
			clear(p.unchangedInputs)
			step.AddNote("%s is left as it was, since some of its files cannot be reached", p.table.Name)
		} else if p.lacksInputs && p.table.IsComplete() {
			if p.body.UnreachableGroups, err = p.store.ListGroupsFrom(ctx, unlisted); err != nil {
				return err
			}
		}
	}
	return nil
}

// deferIncompleteLists makes a new list pending if an unreachable origin has supplied one of its groups,
// and so may have another part of it.
func (l *tableLoad) deferIncompleteLists() {
	if len(l.body.UnreachableGroups) == 0 {
		return
	}
	isUnreachable := map[uint64]bool{}
	for _, groups := range l.body.UnreachableGroups {
		for group := range groups.All {
			isUnreachable[group] = true
		}
	}
	for _, e := range l.body.Plan.Select(func(e *delivery.Entry) bool {
		return e.IsNew() && e.IsList() && (e.Before.Status == "" || e.Before.IsProvisional)
	}) {
		for group := range e.Details.Groups.All {
			if isUnreachable[group] {
				e.SetHold(delivery.NewHold(delivery.Unreachable, "an origin that cannot be reached may have another part of this list; it loads in the first run that reaches all"))
			}
		}
	}
}
