// Package mode computes how a run's deliveries change a table, without writing to that table.
// Each mode has a file of its own, and yields one ChangeSet.
package mode

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// Mode is one way in which deliveries make up a table.
type Mode interface {
	// ComputeChanges turns the staged rows into a ChangeSet. It may hold or supersede deliveries of the plan.
	ComputeChanges(ctx context.Context, in *Input) (*changeset.ChangeSet, error)
}

// Select returns the Mode for a table. isReplay is for a run that loads fixed rejects.
func Select(t table.Table, isReplay bool) Mode {
	switch {
	case isReplay:
		return replayMode{}
	case t.Mode == pipeline.Upsert:
		return upsertMode{}
	case t.Mode == pipeline.Append:
		return appendMode{}
	}
	return replaceMode{}
}

// Input is one table in one run, after its chunks have been read.
type Input struct {
	Table table.Table
	Store store.TableStore
	Job   *store.Job
	// RunID and Started are those of the run.
	RunID   int64
	Started time.Time
	// Stored is how the table stands, before any change of its definition.
	Stored table.Relations
	// IsFresh means that the store's rejects and fixes are from a schema that has been dropped.
	IsFresh bool

	Plan       *delivery.Plan
	Deliveries Deliveries
	// Results has, by delivery, what Validate found.
	Results map[int64]stage.Result
	// StagingName names the table of staged rows, and starts the names of all other staged tables.
	StagingName string
	// Cached are the deliveries that have a cached manifest. ComparesAll means that some records may not be
	// staged, so that the stored rows cannot be selected by the staged keys.
	Cached      []int64
	ComparesAll bool

	// Parents has the changes of the table that each reference points to.
	Parents []Parent
	// Replay has the fixes of a replay.
	Replay []store.Fix
}

// Parent is a reference with the state of the table that it points to.
type Parent struct {
	table.Reference
	Exists  bool
	Changes *changeset.ChangeSet
}

// Deliveries reads the deliveries of a plan, again where necessary.
type Deliveries interface {
	// ReadManifest passes a delivery's entries to yield, and returns false if neither they nor its bytes are available.
	ReadManifest(ctx context.Context, e *delivery.Entry, yield func([]manifest.Entry)) (bool, error)
	// DescribeManifest returns the stored manifest of a delivery that this run has read.
	DescribeManifest(deliveryID int64) store.Manifest
	// StageLines stages the rows of some records, by delivery ID.
	StageLines(ctx context.Context, lines map[int64]manifest.LineSet) error
	// CopyRawRecords sends the file, line and text of some records to a table.
	CopyRawRecords(ctx context.Context, lines map[int64]manifest.LineSet, target string) error
	// ListStaged returns the IDs of the deliveries that have rows in the staging table.
	ListStaged() []int64
}

func (in *Input) tx() pgx.Tx { return in.Store.Tx }

// buildStagingIdent returns the quoted name of a staged table.
func (in *Input) buildStagingIdent(suffix string) string {
	return pg.Ident(in.Table.Schema, in.StagingName+suffix)
}

// createStaging creates a further staged table, whose rows can be updated and deleted under any publication.
func (in *Input) createStaging(ctx context.Context, ident string, shape []table.Column) error {
	if err := in.Table.CreateStaging(ctx, in.tx(), ident, shape); err != nil {
		return err
	}
	return in.Table.UnpublishStaging(ctx, in.tx(), ident)
}

// addCredits gives the ChangeSet's rows their CreditColumn. A first load needs none, and its table is narrower without.
func (in *Input) addCredits(ctx context.Context, changes *changeset.ChangeSet) error {
	if changes.HasCredits {
		return nil
	}
	changes.HasCredits = true
	return pg.Exec(ctx, in.tx(), "ALTER TABLE "+changes.Rows+" ADD "+changeset.CreditColumn+" bigint")
}

// unstageExcept deletes the staged rows of the deliveries that fail a test.
func (in *Input) unstageExcept(ctx context.Context, keeps func(deliveryID int64) bool) error {
	var dropped []int64
	staged := in.Deliveries.ListStaged()
	for _, id := range staged {
		if !keeps(id) {
			dropped = append(dropped, id)
		}
	}
	switch len(dropped) {
	case 0:
		return nil
	case len(staged):
		return pg.Exec(ctx, in.tx(), "TRUNCATE "+in.buildStagingIdent(""))
	}
	return pg.Exec(ctx, in.tx(), "DELETE FROM "+in.buildStagingIdent("")+" WHERE _file = ANY ("+pg.IDArray(dropped)+")")
}
