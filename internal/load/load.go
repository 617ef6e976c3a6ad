// Package load takes a run from its sources to its published tables. Its steps are Extract, with Fetch for many new
// bytes, then Validate for each chunk, Reconcile for each table, and Upsert. What one step leaves for the next is in
// PostgreSQL, so any worker can take any of them.
package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// Outcome is what Reconcile and Upsert tell the workflow.
type Outcome struct {
	// RestartReason, if set, says why the run must go back to Extract.
	RestartReason string `json:"again,omitempty"`
	// HasNewHolds means that the next round holds further deliveries, so that such restarts cannot go on forever.
	HasNewHolds bool `json:"has_new_holds,omitempty"`
}

// planHeader is the part of a table's plan that every step needs.
type planHeader struct {
	// OIDs are those that the table's relations had at Extract.
	OIDs [3]uint32 `json:"oids"`
	// StagingName is empty if the table has no rows to write or to delete.
	StagingName string      `json:"staging_name,omitempty"`
	Cache       stage.Cache `json:"cache,omitzero"`
	// ComparesAll means that the input is large enough to be compared with all stored rows of its partitions.
	ComparesAll bool `json:"compares_all,omitempty"`
	// IsFresh means that the table's log is from a schema that has been dropped.
	IsFresh bool `json:"is_fresh,omitempty"`
}

// planBody is the rest of a table's plan.
type planBody struct {
	Plan *delivery.Plan `json:"plan"`
	// NextState has what Extract decides of the table's state, and IsRedefined says that it must be saved.
	NextState   store.TableState `json:"next_state"`
	IsRedefined bool             `json:"is_redefined,omitempty"`
	// Locations are to be recorded.
	Locations []delivery.Location `json:"locations,omitempty"`
	// Objects has the input file of each delivery that has one, Chunks the numbers of its chunks,
	// and Assumed the conventions by which it is read.
	Objects map[int64]origin.Object   `json:"objects,omitempty"`
	Chunks  map[int64][]int           `json:"chunks,omitempty"`
	Assumed map[int64]row.Conventions `json:"assumed,omitempty"`
	// Manifests are the cached ones of the plan's deliveries.
	Manifests []store.Manifest `json:"manifests,omitempty"`
	// UnreachableGroups are those of the last lists from the paths that could not be listed.
	UnreachableGroups []delivery.HashSet `json:"unreachable_groups,omitempty"`

	// Records and Changes are set by Reconcile.
	Records map[int64]delivery.RecordCounts `json:"records,omitempty"`
	Changes changeset.ChangeSet             `json:"changes,omitzero"`
}

// tableLoad is one table in one step of a run.
type tableLoad struct {
	table   table.Table
	step    *store.Step
	job     *store.Job
	store   store.TableStore
	tx      *pg.SharedTx
	matcher *match.Matcher

	header planHeader
	body   planBody
}

func newTableLoads(step *store.Step) (loads []*tableLoad) {
	tx := pg.Share(step.Tx)
	for _, t := range table.All(&step.Run.Job.Spec, step.Run.Job.Schema) {
		loads = append(loads, &tableLoad{table: t, step: step, job: &step.Run.Job, store: step.OpenTable(t.Name), tx: tx, matcher: match.New(t.Table)})
	}
	for _, l := range loads {
		for _, other := range loads {
			l.matcher.Others = append(l.matcher.Others, other.matcher)
		}
	}
	return loads
}

func findTableLoad(step *store.Step, name string) (*tableLoad, error) {
	loads := newTableLoads(step)
	if i := slices.IndexFunc(loads, func(l *tableLoad) bool { return l.table.Name == name }); i >= 0 {
		return loads[i], nil
	}
	return nil, fmt.Errorf("the run has no table %q", name)
}

func (l *tableLoad) readHeader(ctx context.Context) (err error) {
	l.header, err = l.step.Staging().GetPlanHeader[planHeader](ctx, l.table.Name)
	return err
}

func (l *tableLoad) readPlan(ctx context.Context) (err error) {
	if err = l.readHeader(ctx); err == nil {
		l.body, err = l.step.Staging().GetPlanBody[planBody](ctx, l.table.Name)
	}
	return err
}

func (l *tableLoad) savePlan(ctx context.Context) error {
	return l.step.Staging().SavePlan(ctx, l.table.Name, l.header, l.body)
}

func (l *tableLoad) newStager() *stage.Stager {
	return &stage.Stager{Table: l.table, Tx: l.tx, Store: l.store, RunID: l.step.Run.ID, Started: l.step.Run.Started,
		Staging: pg.Ident(l.table.Schema, l.header.StagingName), IgnoresFixes: l.header.IsFresh, StoresAnyText: l.step.StoresAnyText}
}

// inspectTarget returns the table's last state, and how its relations differ from its definition.
func (l *tableLoad) inspectTarget(ctx context.Context) (store.TableState, table.SchemaDiff, error) {
	state, err := l.store.GetState(ctx)
	if err != nil {
		return state, table.SchemaDiff{}, err
	}
	diff, err := l.table.Diff(ctx, l.step.Tx, l.table.ListReferences(&l.job.Spec), state.Definition, state.Storage)
	return state, diff, err
}

// locateContent says where the bytes of a delivery are.
func (l *tableLoad) locateContent(e *delivery.Entry) content.Ref {
	if object := l.body.Objects[e.ID]; isUpload(object.Path) {
		return locateUpload(object)
	}
	ref := content.Ref{Name: e.Location, Size: e.Details.Size, BlobID: e.BlobID}
	if object, found := l.body.Objects[e.ID]; found && (e.BlobID == 0 || !registry.NeedsCopy(object) && isSettled(object, l.step.Run.Started)) {
		ref.Object = &object
	}
	return ref
}

// refuseHeld fails the run if a replace table has a file that is held or pending, since it cannot do without.
func (l *tableLoad) refuseHeld() error {
	plan := l.body.Plan
	open := plan.Select(func(e *delivery.Entry) bool { return e.Status.IsOpen() && e.IsChanged() })
	if !plan.Rules.Replaces() || len(open) == 0 {
		return nil
	}
	failure := fault.NonRetryable("%s cannot be loaded, as %s is %s", l.table.Name, open[0].Location, open[0].Status)
	if len(open) > 1 {
		failure = fault.NonRetryable("%s cannot be loaded, as %d files are held, first %s", l.table.Name, len(open), open[0].Location)
	}
	failure.Detail = delivery.FormatForReplace(open[0].Hold)
	for _, e := range open {
		failure.Held = append(failure.Held, ledger.Held{File: e.Location, Table: l.table.Name, Cause: delivery.FormatForReplace(e.Hold)})
	}
	return failure
}

// formatBriefly lists a few names, and counts the rest.
func formatBriefly(names []string) string {
	const maxNames = 5
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}
