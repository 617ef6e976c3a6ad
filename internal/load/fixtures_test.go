package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/waybill-etl/waybill/internal/store"
)

// The definitions and queries that the scripts of several files use.
const (
	keyedTable  = "t: {key: k, columns: {k: text, n: integer}}"
	listTable   = "t: {key: k, complete_for: all, columns: {k: text, n: integer}}"
	appendTable = "t: {mode: append, columns: {k: text, n: integer}}"
	senderTable = "t: {files: '{g}/*', key: [g, k], complete_for: g, columns: {g: text, k: text, n: integer}}"

	rowsSQL       = "SELECT concat(k, n) FROM t"
	liveRowsSQL   = rowsSQL + " WHERE removed_at IS NULL"
	senderRowsSQL = "SELECT concat(g, k, n) FROM t"
	ownLogSQL     = " FROM waybill.deliveries WHERE schema_name = current_schema"
	datesSQL      = "SELECT to_char(as_of AT TIME ZONE 'UTC', 'YYYY-MM-DD')" + ownLogSQL
	sendersSQL    = "SELECT concat('[', sender, ']')" + ownLogSQL
)

// addSettings returns a table's definition with further settings.
func addSettings(table, settings string) string {
	return strings.Replace(table, "{", "{"+settings+", ", 1)
}

// formatRows returns the lines "k00,value" and so on, for count keys.
func formatRows(count, value int) (lines string) {
	for i := range count {
		lines += fmt.Sprintf(" k%02d,%d", i, value)
	}
	return lines
}

func setFull(job *store.Job)   { job.Full = true }
func setForce(job *store.Job)  { job.Force = true }
func setDryRun(job *store.Job) { job.DryRun = true }

func setReading(flags store.Reading) func(*store.Job) {
	return func(job *store.Job) { job.Reading = flags }
}

func moveFile(from, to string) inboxAction {
	return func(inbox string) error {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(inbox, to)), 0o755); err != nil {
			return err
		}
		return os.Rename(filepath.Join(inbox, from), filepath.Join(inbox, to))
	}
}

func removeFile(name string) inboxAction {
	return func(inbox string) error { return os.Remove(filepath.Join(inbox, name)) }
}

func writeFile(name, text string) inboxAction {
	return func(inbox string) error { return os.WriteFile(filepath.Join(inbox, name), []byte(text), 0o644) }
}
