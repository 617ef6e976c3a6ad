package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// RefusedError means that PostgreSQL refuses a row of some new deliveries. The others can load once those are held.
type RefusedError struct {
	Table    string
	Refusals []store.Refusal
}

func (e *RefusedError) Error() string {
	return "PostgreSQL refused a row of " + e.Refusals[0].Location
}

// rowGroup is the rows of a ChangeSet that have one credit and one _file.
type rowGroup struct {
	Credit, File, FirstLine, LastLine int64
}

// buildConditionSQL selects the group's rows s within a range of lines.
func (p *publisher) buildConditionSQL(g rowGroup, firstLine, lastLine int64) string {
	return fmt.Sprintf("coalesce(s._file, 0) = %d AND coalesce(s._line, 0) BETWEEN %d AND %d AND coalesce(%s, 0) = %d", g.File, firstLine, lastLine, p.Changes.BuildCreditSQL(), g.Credit)
}

// writeByDelivery writes the ChangeSet's rows one delivery at a time, to find those that PostgreSQL refuses.
// A refused delivery is tried again after the others, which may have released a unique value that it needs.
func (p *publisher) writeByDelivery(ctx context.Context, totals map[operation]int64) (writtenCount int64, err error) {
	if err := pg.Exec(ctx, p.tx, "CREATE INDEX ON "+p.Changes.Rows+" (coalesce(_file, 0), coalesce(_line, 0))", table.Analyze(p.Changes.Rows)); err != nil {
		return 0, err
	}
	groups, err := pg.QueryStructs[rowGroup](ctx, p.tx, "SELECT coalesce("+p.Changes.BuildCreditSQL()+", 0), coalesce(s._file, 0), min(coalesce(s._line, 0)), max(coalesce(s._line, 0)) FROM "+
		p.Changes.Rows+" s GROUP BY 1, 2 ORDER BY 1, 2")
	if err != nil {
		return 0, err
	}
	for lastCount := -1; len(groups) != lastCount; {
		var refused []rowGroup
		for _, g := range groups {
			count, err := p.writeStagedRows(ctx, totals, p.buildConditionSQL(g, g.FirstLine, g.LastLine))
			if pg.IsRefusal(err) {
				refused = append(refused, g)
			} else if writtenCount += count; err != nil {
				return 0, err
			}
		}
		groups, lastCount = refused, len(groups)
	}
	if len(groups) == 0 {
		return writtenCount, nil
	}
	return 0, p.describeRefusals(ctx, totals, groups)
}

// describeRefusals returns a RefusedError, or fails the run if holding a delivery cannot keep a group's rows out.
func (p *publisher) describeRefusals(ctx context.Context, totals map[operation]int64, groups []rowGroup) error {
	refused, byID := &RefusedError{Table: p.Table.Name}, p.Plan.IndexByID()
	var failure error
	for _, g := range groups {
		line, message, err := p.findRefusedLine(ctx, totals, g)
		if err != nil {
			return err
		}
		if e := byID[g.File]; e != nil && e.IsNew() && g.Credit > 0 && p.job().Replay == nil && !p.Plan.Rules.Replaces() {
			refused.Refusals = append(refused.Refusals, store.NewRefusal(&e.Delivery, delivery.NewRefusedHold(line, message)))
			continue
		}
		location, err := p.findLocation(ctx, g.File)
		if err != nil {
			return err
		}
		failure = cmp.Or(failure, error(&fault.Error{Cause: fmt.Sprintf("%s:%d: PostgreSQL refuses the row", location, line), Detail: message}))
	}
	// A stored row may have been refused only for want of a new delivery, and is tried again without that.
	if len(refused.Refusals) > 0 {
		return refused
	}
	return failure
}

// findRefusedLine bisects a refused group's lines, and leaves the table as it was.
func (p *publisher) findRefusedLine(ctx context.Context, totals map[operation]int64, g rowGroup) (line int64, message string, err error) {
	err = pg.WithRollback(ctx, p.tx, func() error {
		for low, high := g.FirstLine, g.LastLine; low <= high; {
			middle := (low + high) / 2
			switch _, err := p.writeStagedRows(ctx, totals, p.buildConditionSQL(g, low, middle)); {
			case err == nil:
				low = middle + 1
			case !pg.IsRefusal(err):
				return err
			default:
				if line, message, high = middle, pg.DescribeRefusal(err), middle; low == high {
					return nil
				}
			}
		}
		if message == "" {
			line, message = g.FirstLine, "the rows from there on conflict with each other when they are written together"
		}
		return nil
	})
	return line, message, err
}

// findRefusedCorrections returns a RefusedError for the new corrections whose originals have a row that cannot be
// deleted, or nil if there are none.
func (p *publisher) findRefusedCorrections(ctx context.Context) error {
	refused, byID := &RefusedError{Table: p.Table.Name}, p.Plan.IndexByID()
	for _, original := range p.Plan.Select((*delivery.Entry).IsRevoked) {
		correction := byID[original.ReplacedBy]
		if correction == nil || !correction.IsNew() || p.Plan.Rules.Replaces() {
			continue
		}
		err := pg.WithRollback(ctx, p.tx, func() error {
			_, err := p.Table.DeleteRows(ctx, p.tx, p.Diff.Table, fmt.Sprintf("%s AND t._file = %d", p.Changes.DeleteWhere, original.ID))
			return err
		})
		if pg.IsRefusal(err) {
			refused.Refusals = append(refused.Refusals, store.NewRefusal(&correction.Delivery, delivery.NewRefusedCorrectionHold(original, pg.DescribeRefusal(err))))
		} else if err != nil {
			return err
		}
	}
	if len(refused.Refusals) == 0 {
		return nil
	}
	return refused
}

func (p *publisher) findLocation(ctx context.Context, deliveryID int64) (string, error) {
	if i := slices.IndexFunc(p.Plan.Entries, func(e *delivery.Entry) bool { return e.ID == deliveryID }); i >= 0 {
		return p.Plan.Entries[i].Location, nil
	}
	logged, err := p.store.ListDeliveriesByID(ctx, []int64{deliveryID})
	if len(logged) == 0 {
		return "a hand edit", err
	}
	return logged[0].Location, nil
}

// checkDeferredConstraints has the table's deferred constraints checked now, while a violation can be traced to its row.
func (p *publisher) checkDeferredConstraints(ctx context.Context, tx pgx.Tx) error {
	var statements []string
	for _, name := range p.Diff.Table.DeferredConstraints {
		statements = append(statements, fmt.Sprintf("SET CONSTRAINTS %s IMMEDIATE; SET CONSTRAINTS %[1]s DEFERRED", pg.Ident(p.Table.Schema, name)))
	}
	return pg.ExecUserSQL(ctx, tx, statements...)
}
