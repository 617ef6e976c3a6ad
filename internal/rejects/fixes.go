package rejects

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// LiveFix is a fix that is applied whenever its sender repeats the record.
type LiveFix struct {
	ID      int64        `json:"id"`
	Table   string       `json:"table"`
	Sender  string       `json:"sender,omitempty"`
	File    string       `json:"file"`
	Line    int64        `json:"line"`
	Raw     string       `json:"raw"`
	FixedAt time.Time    `json:"fixed_at"`
	Changes []CellChange `json:"changes"`
}

// CellChange is what a fix does to one cell.
type CellChange struct {
	Column string `json:"column"`
	Old    string `json:"old"`
	New    string `json:"new"`
}

// ListChanges returns what a fix does to a record of t, in the order of the columns.
func ListChanges(t table.Table, record store.Record, fix store.Cells) []CellChange {
	changes := []CellChange{}
	for _, column := range t.Inputs() {
		if cell, isFixed := fix[column.Name]; isFixed && cell.Text != record.Cells[column.Name].Text {
			changes = append(changes, CellChange{column.Name, record.Cells[column.Name].Text, cell.Text})
		}
	}
	return changes
}

// FormatChanges describes the changes of one fix.
func FormatChanges(changes []CellChange) string {
	if len(changes) == 0 {
		return "confirmed without a change"
	}
	var parts []string
	for _, change := range changes {
		parts = append(parts, fmt.Sprintf("%s %q → %q", change.Column, change.Old, change.New))
	}
	return strings.Join(parts, ", ")
}

// ListLiveFixes returns the live fixes of a sender, or of all if sender is empty.
func ListLiveFixes(ctx context.Context, tx pgx.Tx, tables []table.Table, sender string) ([]LiveFix, error) {
	fixes := []LiveFix{}
	err := forEachEntry(ctx, tx, tables, store.RejectFilter{Sender: sender, IsFixed: true}, func(e entry) {
		fixes = append(fixes, LiveFix{e.ID, e.table.Name, e.Sender, e.File, e.Line, e.Raw, *e.ClosedAt, ListChanges(e.table, e.Record, e.Fix)})
	})
	return fixes, err
}

var idPattern = regexp.MustCompile(`^[` + rejectPrefix + fixPrefix + `]?(\d{1,18})(-[0-9a-f]{6})?$`)

// ParseID takes the ID of a reject or fix, or its label in an export.
func ParseID(text string) (int64, error) {
	match := idPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not the ID of a reject or a fix, such as 12 or R12-3fa9c1", text)
	}
	return strconv.ParseInt(match[1], 10, 64)
}
