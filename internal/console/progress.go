package console

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// minLineInterval is the minimum time between two plain lines about one table.
const minLineInterval = 2 * time.Second

// minRowsForRate is the row count below which start-up time dominates the rate.
const minRowsForRate = 1000

// Progress shows the progress of each table: as bars on a terminal, and as
// occasional lines elsewhere. It is not safe for concurrent use.
type Progress struct {
	w        io.Writer
	terminal bool
	bars     *mpb.Progress
	tables   map[string]*tableProgress
	now      func() time.Time
	// updated is when Update was last called, or the Progress was created.
	updated time.Time
}

// tableProgress is the progress of one table.
type tableProgress struct {
	shown                ledger.Progress
	startedAt, printedAt time.Time
	bar                  *mpb.Bar
	// label is read by the goroutine that draws the bar.
	label atomic.Pointer[string]
}

// NewProgress returns a Progress that writes to w.
func NewProgress(w io.Writer) *Progress {
	return &Progress{w: w, terminal: isTerminal(w), tables: map[string]*tableProgress{}, now: time.Now, updated: time.Now()}
}

// Update shows the present state of the tables.
func (p *Progress) Update(tables []ledger.Progress) {
	now := p.now()
	for _, table := range tables {
		m := p.tables[table.Table]
		if m == nil {
			// The table started at some time since the previous update.
			m = &tableProgress{startedAt: p.updated}
			p.tables[table.Table] = m
		}
		if table == m.shown || table.Chunks == 0 {
			continue
		}
		label := summary.FormatCount(table.Rows, "row")
		if elapsed := now.Sub(m.startedAt).Seconds(); table.Rows >= minRowsForRate && elapsed > 0 {
			label += ", " + humanize.Comma(int64(float64(table.Rows)/elapsed)) + " rows/s"
		}
		done, total := int64(table.ChunksDone), int64(table.Chunks)
		if table.Bytes > 0 {
			done, total, label = table.BytesDone, table.Bytes, humanize.Bytes(uint64(table.BytesDone))+" of "+humanize.Bytes(uint64(table.Bytes))
		}
		switch {
		case p.terminal:
			p.updateBar(m, table.Table, done, total, label)
			m.shown = table
		case done > 0 && now.Sub(m.printedAt) >= minLineInterval:
			_, _ = fmt.Fprintf(p.w, "%s: %d%%, %s\n", EscapeText(table.Table), 100*done/total, label)
			m.shown, m.printedAt = table, now
		}
	}
	p.updated = now
}

func (p *Progress) updateBar(m *tableProgress, name string, done, total int64, label string) {
	m.label.Store(&label)
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(p.w), mpb.WithAutoRefresh())
	}
	if m.bar == nil {
		m.bar = p.bars.New(0, mpb.BarStyle().Lbound("").Filler("━").Tip("━").Padding("·").Rbound(""),
			mpb.BarWidth(24),
			mpb.PrependDecorators(decor.Name(EscapeText(name), decor.WCSyncWidthR)),
			mpb.AppendDecorators(
				decor.NewPercentage("%d", decor.WC{W: len("100%")}),
				decor.Any(func(decor.Statistics) string { return gap + *m.label.Load() }),
			))
	}
	m.bar.SetTotal(total, false)
	m.bar.SetCurrent(done)
}

// Done removes the bars from the terminal. It may be called more than once.
func (p *Progress) Done() {
	for _, m := range p.tables {
		if m.bar != nil {
			m.bar.Abort(true)
		}
	}
	if p.bars != nil {
		p.bars.Wait()
	}
	p.bars = nil
	clear(p.tables)
}
