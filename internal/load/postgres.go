package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/origin/postgres"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// extractTable copies the table's PostgreSQL source into chunks. One statement reads it, so it is one snapshot,
// and a retried chunk sees the same rows.
func (p *tablePlanner) extractTable(ctx context.Context) error {
	variable := p.table.Postgres.URLFrom
	url, database := os.Getenv(variable), "the database that "+variable+" names"
	if expected, isSet := p.job.Sources[variable]; isSet && (url == "" || expected != pg.Fingerprint(url)) {
		return fault.NonRetryable("%s names another database for the worker than it did for the command; set it alike for both, or only for the worker", variable)
	}
	if url == "" {
		url, database = p.step.Tx.Conn().Config().ConnString(), "the target database"
	}
	pool, err := pg.Connect(ctx, url, 1)
	// A few attempts outlast a restart, and still report a wrong address within seconds.
	if err != nil && p.step.Attempt < 5 {
		return fault.MarkTransient(fmt.Errorf("the source of %s: %w", p.table.Name, err))
	} else if err != nil {
		return fault.NonRetryable("the source of %s: %s", p.table.Name, err.Error())
	}
	defer pool.Close()

	name := p.job.Values.Resolve(p.table.Postgres.Table)
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		source, err := postgres.Open(ctx, tx, name)
		switch isMissing := errors.Is(err, postgres.ErrNoTable); {
		case isMissing && p.table.Optional:
			return nil
		case isMissing:
			return fault.NonRetryable("%s has no table %s, and no file%s stands in for it", database, name, describePatterns(p.table.Files))
		case err == nil:
			err = p.addExtract(ctx, source, "table "+name)
		}
		if err != nil {
			return fmt.Errorf("the source table %s: %w", name, err)
		}
		return nil
	})
}

func (p *tablePlanner) addExtract(ctx context.Context, source *postgres.Table, location string) error {
	var inspection match.Inspection
	for _, column := range source.Columns {
		inspection.Shape.Header = append(inspection.Shape.Header, column.Name)
	}
	ids, err := p.store.ReserveDeliveryIDs(ctx, 1)
	if err != nil {
		return err
	}
	found, pm := &delivery.Found{}, p.matcher.MatchPath(match.Path{})
	found.Delivery = delivery.Delivery{ID: ids[0], Kind: delivery.Extract, Location: location, AsOf: p.step.Run.Started,
		Details: delivery.Details{Flags: p.job.Reading}}
	inspection = p.matcher.Bind(pm, inspection)
	p.matcher.Describe(&found.Entry, pm, inspection.Binding.Layout)
	p.matcher.DescribeHeader(&found.Entry, inspection)
	p.extractID, p.inspections[&found.Entry], p.inbox.Found = found.ID, inspection, append(p.inbox.Found, found)
	if found.Hold = inspection.Hold; found.Hold != nil {
		return &fault.Error{Cause: p.table.Name + " cannot be loaded", Detail: found.Hold.Message}
	}
	if err := p.assumeExtractConventions(ctx, found); err != nil {
		return err
	}

	// Only the columns in use are fetched, so the binding is renumbered.
	reading := p.matcher.BuildReading(&found.Entry, inspection, found.Details.Conventions)
	reading.Binding.Source = slices.Clone(reading.Binding.Source)
	var columns []postgres.Column
	var typed []bool
	selectColumn := func(index *int) {
		if *index >= 0 {
			columns, typed = append(columns, source.Columns[*index]), append(typed, source.Columns[*index].Typed)
			*index = len(columns) - 1
		}
	}
	for i := range reading.Binding.Source {
		selectColumn(&reading.Binding.Source[i])
	}
	for i := range reading.RemovalMarkers {
		selectColumn(&reading.RemovalMarkers[i].Index)
	}
	// These chunks pass through memory, and so are smaller.
	partBytes := max(min(chooseChunkBytes(source.Size), 8<<20), source.Size/maxChunks)
	found.SHA256, err = source.Extract(ctx, columns, partBytes, func(firstRow int64, data []byte) error {
		p.inputBytes += int64(len(data))
		return p.addChunk(ctx, location, stage.Chunk{Data: data,
			Pieces: []stage.Piece{{DeliveryID: found.ID, Reading: reading, Extract: &stage.Extract{FirstRow: firstRow, Typed: typed}}}})
	})
	found.Details.Size = p.inputBytes
	return err
}

// assumeExtractConventions gives an extract the conventions that an earlier round decided for the text columns of its source.
func (p *tablePlanner) assumeExtractConventions(ctx context.Context, found *delivery.Found) error {
	if p.step.Round == 0 {
		return nil
	}
	earlier, err := p.step.Staging().GetPlanBody[planBody](ctx, p.table.Name)
	if errors.Is(err, store.ErrNotStaged) {
		return nil
	} else if err != nil {
		return err
	}
	for _, e := range earlier.Plan.Select(func(e *delivery.Entry) bool { return e.Read && e.Kind == delivery.Extract }) {
		found.Details.Conventions = earlier.Assumed[e.ID]
	}
	return nil
}

// dropUnreadExtract deletes the chunks of an extract that turned out to be known.
func (p *tablePlanner) dropUnreadExtract(ctx context.Context) error {
	if p.extractID == 0 || slices.ContainsFunc(p.body.Plan.Entries, func(e *delivery.Entry) bool { return e.ID == p.extractID && e.Read }) {
		return nil
	}
	p.chunkLabels, p.body.Chunks = nil, nil
	return p.step.Staging().DeleteChunks(ctx, p.table.Name)
}
