package web

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// The most senders, and the most items of each kind that need a person, that the overview shows for each pipeline.
const (
	maxOverviewSenders = 15
	maxAttentionItems  = 5
)

// overview is the morning page.
type overview struct {
	Pipelines                                       []*pipelineStatus
	HeldCount, LateCount, FailureCount, RejectCount int64
	// MissingCount counts the late senders that have no held file.
	MissingCount int64
	// DeliveredCount counts the senders with a delivery in the last 24 hours.
	DeliveredCount int64
	// NextPage is set on a pipeline's own page, if it has more senders.
	NextPage string
}

// AttentionCount is the number of things that need a person.
func (o overview) AttentionCount() int64 { return o.HeldCount + o.MissingCount + o.FailureCount }

type pipelineStatus struct {
	store.Scope
	// Senders are those that are shown, of SenderCount.
	Senders     []senderRow
	SenderCount int64
	// Held and Late are the first of their kind, and MoreHeld and MoreLate count the others.
	Held               []store.DeliveryRow
	Late               []freshness.Status
	MoreHeld, MoreLate int64
	FailedRun          *store.RunRow
	FailedUploads      []store.Upload
	HasSeveralTables   bool

	statuses []freshness.Status
}

type senderRow struct {
	freshness.Status
	Strip strip
}

func (s *Server) showOverview(r *request) error {
	if r.isSender() {
		return r.redirect(formatScopePath(r.token.Scope) + "/uploads")
	}
	o, err := s.readOverview(r, r.token.Scope, 0, maxOverviewSenders)
	if err != nil {
		return err
	}
	return render(r, view[overview]{template: "overview", Title: "This morning", Data: o})
}

func (s *Server) showPipeline(r *request) error {
	offset := r.getNumber("offset")
	o, err := s.readOverview(r, r.scope, int(offset), pageSize)
	if err != nil {
		return err
	}
	if len(o.Pipelines) > 0 && o.Pipelines[0].SenderCount > offset+pageSize {
		o.NextPage = r.formatPageQuery("offset", strconv.FormatInt(offset+pageSize, 10))
	}
	return render(r, view[overview]{template: "overview", Title: "Senders", Data: o})
}

// readOverview reads the pipelines of scope, or all if it is zero. It shows limit senders of each, from offset on.
func (s *Server) readOverview(r *request, scope store.Scope, offset, limit int) (o overview, err error) {
	now, search := time.Now(), strings.ToLower(strings.TrimSpace(r.getParameter("name")))
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) error {
		statuses, err := store.ListSenderStatuses(ctx, tx, store.SenderFilter{Pipeline: scope.Pipeline, Schema: scope.Schema, CountsRejects: true})
		if err != nil {
			return err
		}
		// The statuses are in order of urgency, and so are the pipelines.
		byScope := map[store.Scope]*pipelineStatus{}
		for _, status := range statuses {
			scope := store.Scope{Pipeline: status.Pipeline, Schema: status.Schema}
			if byScope[scope] == nil {
				byScope[scope] = &pipelineStatus{Scope: scope}
				o.Pipelines = append(o.Pipelines, byScope[scope])
			}
			byScope[scope].statuses = append(byScope[scope].statuses, status)
			o.HeldCount, o.RejectCount = o.HeldCount+status.HeldFiles, o.RejectCount+status.OpenRejects
			if status.IsLate {
				o.LateCount++
			}
			if isMissing(status) {
				o.MissingCount++
			}
			if status.LastDelivery != nil && now.Sub(status.LastDelivery.LoadedAt) < 24*time.Hour && !isRepresentedByGroups(status, statuses) {
				o.DeliveredCount++
			}
		}
		for _, p := range o.Pipelines {
			if err := p.readAttentionItems(ctx, tx); err != nil {
				return err
			}
			if o.FailureCount += int64(len(p.FailedUploads)); p.FailedRun != nil {
				o.FailureCount++
			}
			matching := slices.DeleteFunc(p.statuses, func(status freshness.Status) bool { return !strings.Contains(strings.ToLower(status.Name), search) })
			p.SenderCount, matching = int64(len(matching)), matching[min(offset, len(matching)):]
			if p.Senders, err = readSenderRows(ctx, tx, matching[:min(limit, len(matching))], now); err != nil {
				return err
			}
		}
		return nil
	})
	return o, err
}

// isMissing reports whether a sender is late for another cause than a held file, which is listed by itself.
func isMissing(status freshness.Status) bool { return status.IsLate && status.HeldFiles == 0 }

// isRepresentedByGroups reports whether status is that of a table's unnamed sender, whose deliveries count for groups.
func isRepresentedByGroups(status freshness.Status, statuses []freshness.Status) bool {
	return status.Name == "" && slices.ContainsFunc(statuses, func(other freshness.Status) bool {
		return other.IsGroup && other.Schema == status.Schema && other.Table == status.Table
	})
}

func (p *pipelineStatus) readAttentionItems(ctx context.Context, tx pgx.Tx) (err error) {
	query := store.DeliveryQuery{Schema: p.Schema, Status: delivery.Held, Limit: maxAttentionItems}
	for _, status := range p.statuses {
		if !slices.Contains(query.Tables, status.Table) {
			query.Tables = append(query.Tables, status.Table)
		}
		if p.MoreHeld += status.HeldFiles; isMissing(status) && len(p.Late) < maxAttentionItems {
			p.Late = append(p.Late, status)
		} else if isMissing(status) {
			p.MoreLate++
		}
	}
	if p.HasSeveralTables = len(query.Tables) > 1; p.MoreHeld > 0 {
		if p.Held, err = store.ListDeliveryPage(ctx, tx, query); err != nil {
			return err
		}
		p.MoreHeld -= int64(len(p.Held))
	}
	if p.FailedUploads, err = store.ListUploads(ctx, tx, store.UploadQuery{Scope: p.Scope, IsFailed: true, Limit: maxAttentionItems}); err != nil {
		return err
	}
	// A later upload or review does not make up for a run that failed to load the inputs.
	runs, err := store.ListRunRows(ctx, tx, store.RunQuery{Scope: p.Scope, ReadsOwnInputs: true, Limit: 1})
	if len(runs) > 0 && runs[0].Status == ledger.Failed {
		p.FailedRun = &runs[0]
	}
	return err
}

func readSenderRows(ctx context.Context, tx pgx.Tx, statuses []freshness.Status, now time.Time) ([]senderRow, error) {
	rows, keys := make([]senderRow, len(statuses)), make([]store.SenderKey, len(statuses))
	for i, status := range statuses {
		rows[i], keys[i] = senderRow{status, newStrip(now)}, store.SenderKey{Schema: status.Schema, Table: status.Table, Name: status.Name}
	}
	arrivals, err := store.ListArrivals(ctx, tx, keys, newStrip(now)[0].Date)
	for _, arrival := range arrivals {
		rows[arrival.SenderIndex].Strip.addArrival(arrival)
	}
	for _, row := range rows {
		if row.IsLate {
			row.Strip.mark(row.Due, dayLate)
		}
	}
	return rows, err
}
