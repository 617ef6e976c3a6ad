package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// tablePlanner puts a table's plan together during Extract.
type tablePlanner struct {
	*tableLoad
	state store.TableState
	diff  table.SchemaDiff
	edits store.Edits
	rules delivery.Rules
	// damage is the result of findDamage.
	damage string

	inbox delivery.Inbox
	// inputs has the listed file of each found one, and unchangedInputs that of each known delivery.
	inputs          map[*delivery.Found]*inputFile
	unchangedInputs map[int64]origin.Object
	// knownParts has, by path, the last known delivery among the members of an archive or the sheets of a workbook.
	knownParts map[string]int64
	// inspections has the header and layout of each entry that has been inspected.
	inspections map[*delivery.Entry]match.Inspection
	// extractID is the ID of the table's PostgreSQL extract, if it has one.
	extractID int64
	// mayLackInputs means that an origin has failed, and lacksInputs that the table has deliveries from it.
	mayLackInputs, lacksInputs bool

	chunkLabels []string
	inputBytes  int64
}

func newTablePlanner(ctx context.Context, l *tableLoad, schemaOID uint32) (p *tablePlanner, err error) {
	p = &tablePlanner{tableLoad: l, inputs: map[*delivery.Found]*inputFile{}, unchangedInputs: map[int64]origin.Object{},
		knownParts: map[string]int64{}, inspections: map[*delivery.Entry]match.Inspection{}}
	if p.state, p.diff, err = l.inspectTarget(ctx); err != nil {
		return nil, err
	}
	if p.edits, err = l.store.NoticeEdits(ctx); err != nil {
		return nil, err
	}
	t := l.table
	l.header = planHeader{OIDs: p.diff.ListOIDs(), IsFresh: !p.diff.Table.Exists() && p.state.Definition != nil && p.state.SchemaOID != schemaOID}
	l.body = planBody{NextState: store.TableState{SchemaOID: schemaOID, Fingerprint: l.matcher.ComputeTableFingerprint()}, Objects: map[int64]origin.Object{}}
	l.body.IsRedefined = p.edits.Exist || match.ComputeFingerprint(p.state.Definition) != match.ComputeFingerprint(t.Table)
	p.inbox.Listed = l.job.Replay == nil && l.job.Review == nil && l.job.UploadID == 0
	p.rules = delivery.Rules{Mode: t.Mode, Keyed: t.Keyed(), FileOrder: t.FileOrder, OnOverwrite: t.OnOverwrite, AllowEmpty: t.AllowEmpty,
		Limits: t.Limits, Force: l.job.Force, PartitionColumns: t.Key, Settings: match.ComputeFingerprint(t.Table, l.job.Reading, l.job.Force)}
	if l.job.Review != nil {
		// Its flags are for the accepted deliveries alone, so a run with the same flags must judge the others again.
		p.rules.Settings = match.ComputeFingerprint(p.rules.Settings, l.job.Review.Accept)
	}
	if t.IsComplete() {
		p.rules.PartitionColumns = slices.DeleteFunc(slices.Clone(t.Key), func(name string) bool { return !t.Groups().Has(name) })
	}
	if p.diff.Versions.Exists() {
		p.rules.HistorySince = p.state.HistorySince
	}
	if t.StoresVersions() && (p.state.Stamp == "" || !p.diff.Table.Exists()) {
		p.rules.HistorySince = new(delivery.Beginning)
	}
	if p.damage, err = p.findDamage(ctx); err != nil {
		return nil, err
	}
	return p, p.refuseTakeover()
}

func (p *tablePlanner) isFirstLoad() bool { return p.state.Definition == nil || p.header.IsFresh }

func (p *tablePlanner) hasInputs() bool { return len(p.inbox.Unchanged)+len(p.inbox.Found) > 0 }

func (p *tablePlanner) hasNewFingerprint() bool {
	return p.isFirstLoad() || p.state.Fingerprint != p.body.NextState.Fingerprint
}

// trustsLocation reports whether a record is of this table, and can stand for a file with its bytes.
func (p *tablePlanner) trustsLocation(location store.KnownLocation) bool {
	return location.Table == p.table.Name && !p.header.IsFresh && (!p.rules.Replaces() || location.Status == delivery.Loaded)
}

func (p *tablePlanner) recordLocation(file *inputFile, sheet string, deliveryID int64) {
	location := delivery.Location{Location: file.object.Location(), Sheet: sheet, DeliveryID: deliveryID, Size: file.object.Size, ModTime: file.object.ModTime.Truncate(time.Microsecond)}
	if file.fetched == nil || file.fetched.IsSettled {
		location.Version = file.object.Version
	}
	p.body.Locations = append(p.body.Locations, location)
}

// addUnchanged takes a file that has the bytes last seen at its location.
func (p *tablePlanner) addUnchanged(file *inputFile, known store.KnownLocation) {
	p.inbox.Unchanged, p.unchangedInputs[known.DeliveryID] = append(p.inbox.Unchanged, known.DeliveryID), file.object
	if file.object.Member != "" || known.Sheet != "" {
		p.knownParts[file.object.Path] = max(p.knownParts[file.object.Path], known.DeliveryID)
	}
	if file.fetched != nil || p.rules.Replaces() && p.table.Keyed() {
		p.recordLocation(file, known.Sheet, known.DeliveryID)
	}
}

// addFound takes any other file.
func (p *tablePlanner) addFound(file *inputFile, inspection match.Inspection) {
	object, fetched := file.object, file.fetched
	found := &delivery.Found{Overwrites: slices.ContainsFunc(file.known, func(l store.KnownLocation) bool { return l.Table == p.table.Name })}
	found.Delivery = delivery.Delivery{Kind: delivery.File, Location: object.Location(), SHA256: fetched.SHA256, BlobID: fetched.BlobID,
		Details: delivery.Details{Size: fetched.Size, ModTime: object.ModTime.Truncate(time.Microsecond), Root: origin.Object{Path: object.Root}.Location(),
			Sheet: inspection.Sheet, Flags: p.job.Reading, FinalNewline: fetched.FinalNewline}}
	found.Hold = p.describe(&found.Entry, toPath(object), inspection)
	if !isUpload(object.Path) {
		found.Hold = cmp.Or(file.findPendingReason(p), found.Hold)
	}
	if fetched.IsChanging {
		found.SHA256, found.BlobID = "", 0
	}
	p.inbox.Found, p.inputs[found] = append(p.inbox.Found, found), file
}

// describe sets what an entry's path and header say about it, and returns its hold if it cannot be read.
func (p *tablePlanner) describe(e *delivery.Entry, path match.Path, inspection match.Inspection) *delivery.Hold {
	e.Details.DirectoryColumns = inspection.DirectoryColumns
	hold := p.matcher.Describe(e, p.matcher.MatchPath(path), inspection.Binding.Layout)
	p.matcher.DescribeHeader(e, inspection)
	p.inspections[e] = inspection
	if inspection.Hold == nil || inspection.Hold.Reason == delivery.Empty && p.table.AllowEmpty {
		return hold
	}
	return new(*inspection.Hold)
}

// plan decides about the table's deliveries, and prepares those that are read. Its parents are among the earlier planners.
func (p *tablePlanner) plan(ctx context.Context, earlier []*tablePlanner) (err error) {
	if p.job.Replay != nil {
		err = p.planReplay(ctx)
	} else {
		err = p.planDeliveries(ctx)
	}
	if err != nil {
		return err
	}
	plan := p.body.Plan
	hasWork := !p.diff.Table.Exists() || slices.ContainsFunc(plan.Entries, func(e *delivery.Entry) bool { return e.Read || e.Status != e.Before.Status || e.Vanished })
	if !hasWork {
		if hasWork, err = p.mayMoveOrphans(ctx, earlier); err != nil {
			return err
		}
	}
	if !hasWork {
		plan.Finalize()
		return p.savePlan(ctx)
	}
	p.header.StagingName = fmt.Sprintf("%s%d_%d", p.step.Run.StagingPrefix(), p.step.Round, len(earlier))
	if err := p.table.CreateStaging(ctx, p.step.Tx, pg.Ident(p.table.Schema, p.header.StagingName), p.table.Shape()); err != nil {
		return fmt.Errorf("table %s: %w", p.table.Name, err)
	}
	if err := errors.Join(p.planChunks(ctx), p.refuseHeld()); err != nil {
		return err
	}
	return p.savePlan(ctx)
}

func (p *tablePlanner) planDeliveries(ctx context.Context) error {
	action := p.job.BuildAction(p.step.Run.Started)
	action.Full = action.Full || p.state.IsOutdated && p.rules.Replaces()
	log, err := p.readLog(ctx)
	if err != nil {
		return err
	}
	if p.damage != "" && !action.Full {
		if action.Full = true; !p.rules.Replaces() && !p.hasAllFiles(log) {
			return fault.NonRetryable("%s.%s %s outside Waybill, and not all of its files are among the inputs; pass --full to recompute it from its retained deliveries",
				p.table.Schema, p.table.Name, p.damage)
		}
		if p.hasInputs() {
			p.step.AddNote("%s %s outside Waybill, and is loaded again", p.table.Name, p.damage)
		}
	}
	if err := p.markRefixed(ctx, log.Entries); err != nil {
		return err
	}
	isUnpartitioned, err := p.findStaleEntries(ctx, log.Entries, action.Full)
	if err != nil {
		return err
	}

	plan, err := delivery.BuildPlan(p.rules, log, p.inbox, action, delivery.Run{ID: p.step.Run.ID, Started: p.step.Run.Started})
	if err != nil {
		return fmt.Errorf("table %s: %w", p.table.Name, explainRefusal(err))
	}
	p.body.Plan, plan.Unpartitioned = plan, isUnpartitioned
	if p.rules.Replaces() && plan.FileCount == 0 && !p.isFirstLoad() {
		p.postponeReplacement()
	}
	if err := p.numberEntries(ctx); err != nil {
		return err
	}
	if err := p.inspectEntries(ctx); err != nil {
		return err
	}
	plan.HoldLostColumns()
	plan.HoldChangedHeaders(p.table.Table)
	if err := p.dropUnreadExtract(ctx); err != nil {
		return err
	}
	p.noteUnusedContent()
	return p.refuseHeld()
}

// postponeReplacement leaves it to the next run with files to make good the edits of a replace table, and its new definition.
func (p *tablePlanner) postponeReplacement() {
	p.body.NextState.Fingerprint, p.body.NextState.IsOutdated = p.state.Fingerprint, p.state.IsOutdated || p.edits.Exist || p.damage != ""
}

// explainRefusal makes an error of the plan one that no retry cures.
func explainRefusal(err error) error {
	_, isPruned := errors.AsType[*delivery.PrunedError](err)
	if _, isMissing := errors.AsType[*delivery.MissingFileError](err); isPruned || isMissing {
		return fault.NonRetryable("%s", err.Error())
	}
	return err
}

// hasAllFiles reports whether the location of each loaded file is among the inputs.
func (p *tablePlanner) hasAllFiles(log delivery.Log) bool {
	present := map[string]bool{}
	for _, e := range log.Entries {
		if _, found := p.unchangedInputs[e.ID]; found {
			present[e.Location] = true
		}
	}
	for _, found := range p.inbox.Found {
		present[found.Location] = true
	}
	return !slices.ContainsFunc(log.Entries, func(e *delivery.Entry) bool {
		return e.Status == delivery.Loaded && !present[e.Location] && e.Kind != delivery.Extract && (e.Kind != delivery.Migrated || p.extractID == 0)
	})
}

// numberEntries gives the new deliveries their IDs, in their order, and records the files that they came in.
func (p *tablePlanner) numberEntries(ctx context.Context) error {
	plan := p.body.Plan
	unnumbered := plan.Select(func(e *delivery.Entry) bool { return e.ID == 0 })
	renewed := map[int64]int64{}
	if len(unnumbered) > 0 {
		ids, err := p.store.ReserveDeliveryIDs(ctx, len(unnumbered))
		if err != nil {
			return err
		}
		for i, e := range unnumbered {
			if e.ID = ids[i]; e.RenewedFrom != 0 {
				renewed[e.RenewedFrom], p.unchangedInputs[e.ID] = e.ID, p.unchangedInputs[e.RenewedFrom]
			}
		}
	}
	for i, location := range p.body.Locations {
		if id := renewed[location.DeliveryID]; id != 0 {
			p.body.Locations[i].DeliveryID = id
		}
	}
	for _, found := range p.inbox.Found {
		file, e := p.inputs[found], found.Resolved
		if file == nil {
			continue
		}
		if p.recordLocation(file, found.Details.Sheet, e.ID); e.SHA256 == found.SHA256 {
			p.unchangedInputs[e.ID] = file.object
		}
		if e.Location == found.Location && e.Read && e != &found.Entry && e.Details.Fingerprint == found.Details.Fingerprint && e.Details.Flags == found.Details.Flags {
			p.inspections[e] = p.inspections[&found.Entry]
		}
	}
	for _, e := range plan.Entries {
		if e.Before.IsProvisional && (e.Accepted || e.Status == delivery.Reverted) {
			p.body.Locations = append(p.body.Locations, delivery.Location{Location: e.Location, Sheet: e.Details.Sheet, DeliveryID: e.ID, Size: e.Details.Size, ModTime: e.Details.ModTime})
		}
		if object, found := p.unchangedInputs[e.ID]; found && (e.Read || e.BlobID == 0) && e.SHA256 != "" {
			p.body.Objects[e.ID] = object
		}
	}
	return nil
}
