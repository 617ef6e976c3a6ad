package console

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var start = time.Date(2026, 3, 4, 2, 0, 0, 0, time.UTC)

func newStep(name string, from, to int, needs ...string) ledger.Step {
	return ledger.Step{Name: name, Needs: needs, Started: start.Add(time.Duration(from) * time.Millisecond), Finished: start.Add(time.Duration(to) * time.Millisecond)}
}

func newNightlyRun() ledger.Run {
	return ledger.Run{
		ID: "r7", Pipeline: "orders", Schema: "shop", Job: "nightly", Status: ledger.Succeeded, Published: true,
		Started: start, Finished: start.Add(2100 * time.Millisecond),
		Outputs: []string{"/srv/shop/out/spend.csv", "/srv/shop/out/report.html"},
		Order:   []string{"orders", "lines"},
		Tables: map[string]ledger.Counts{
			"lines":  {Files: 2, Read: 41500, Inserted: 41200, Unchanged: 290, Rejected: 3, Orphaned: 7, Adopted: 1, Removed: 2, Fixed: 4},
			"orders": {Files: 1, FilesSkipped: 1, Read: 40, Unchanged: 40},
		},
		Held: []ledger.Held{
			{File: "/srv/shop/in/old.csv", ID: 3, Reason: "no_layout", Cause: "it lacks a header", IsRepeated: true},
			{File: "/srv/shop/in/c.csv", Table: "lines", ID: 9, Reason: "truncated", Cause: "it is cut short; if that is right, run waybill accept"},
		},
		Pending: []ledger.Held{{File: "/srv/shop/in/d.csv", Table: "lines", ID: 10, Cause: "it is still being written"}},
		Deliveries: []ledger.Delivery{
			{ID: 8, Table: "lines", Sender: "north", Location: "/srv/shop/in/b.csv", AsOf: start.Truncate(24 * time.Hour), Status: "loaded",
				Counts: ledger.Counts{Read: 41500, Inserted: 41200, Rejected: 3, Removed: 2}},
			{ID: 9, Table: "lines", Sender: "south", Location: "/srv/shop/in/c.csv", AsOf: start, Status: "held"},
		},
		DeliveriesOmitted: 1200,
		Rejects: []ledger.Cause{
			{Table: "lines", Cause: "SKU is empty", Rows: 1, Examples: []ledger.Example{{File: "/srv/shop/in/b.csv", Line: 4, Message: "SKU is empty"}}},
			{Table: "lines", Cause: "Qty is no integer", Rows: 2, Examples: []ledger.Example{
				{File: "a.csv", Line: 26, Message: `Qty is "six"`, Raw: strings.Repeat("7,six,", 30)},
			}},
		},
		Orphans: []ledger.Cause{{Table: "lines", Cause: "its order is unknown", Rows: 7}},
		Notes:   []string{"notes.txt fits no table"},
		Findings: []ledger.ResultSet{{
			Title: "Best sellers", Total: 30,
			Columns: []ledger.Heading{{Name: "item"}, {Name: "sales", Numeric: true}},
			Rows:    [][]string{{"抹茶セット", "1234567.50"}, {strings.Repeat("very long name ", 8) + "ends", "9.00"}},
		}},
		Steps: []ledger.Step{
			newStep("Extract orders", 0, 20), newStep("Extract lines", 0, 30),
			newStep("Validate orders", 20, 90, "Extract orders"), newStep("Validate lines", 30, 1400, "Extract lines"),
			newStep("Upsert", 1400, 1900, "Validate orders", "Validate lines"),
			newStep("Aggregate spend", 1900, 2000, "Upsert"), newStep("Aggregate stock", 1900, 1950, "Upsert"),
			{Name: "Report", Needs: []string{"Upsert", "Aggregate spend", "Aggregate stock"}},
		},
	}
}

func TestGolden(t *testing.T) {
	const n = 1_000_000_000
	huge := ledger.Run{ID: "r9", Pipeline: "clicks", Schema: "web", Status: ledger.Succeeded, DryRun: true, Tables: map[string]ledger.Counts{
		"clicks": {Files: 9, Read: 7 * n, Inserted: n, Updated: n, Unchanged: n, Duplicate: n, Filtered: n, Rejected: n, Orphaned: n},
	}}
	failed := ledger.Run{ID: "r8", Pipeline: "orders", Schema: "shop", Status: ledger.Failed, Error: "12 files are held", Started: start}
	for i := range 12 {
		failed.Held = append(failed.Held, ledger.Held{File: strconv.Itoa(i) + ".csv", Cause: "it is empty"})
	}
	for name, render := range map[string]func(*Printer){
		"run":    func(p *Printer) { p.PrintRun(newNightlyRun()) },
		"colour": func(p *Printer) { p.colour = true; p.PrintRun(newNightlyRun()) },
		"huge":   func(p *Printer) { p.PrintRun(huge) },
		"failed": func(p *Printer) { p.PrintRunDetail(failed) },
		"runs":   func(p *Printer) { p.PrintRuns([]ledger.Run{newNightlyRun(), failed}) },
		"causes": func(p *Printer) { p.PrintCauses(newNightlyRun().Rejects) },
		"dag":    func(p *Printer) { p.PrintDAG(newNightlyRun().Steps) },
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			render(&Printer{w: &out, workingDirectory: "/srv/shop"})
			actual, path := strings.ReplaceAll(out.String(), "\x1b", "␛"), filepath.Join("testdata", name+".txt")
			if *update {
				if err := os.WriteFile(path, []byte(actual), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if expected, err := os.ReadFile(path); err != nil || actual != string(expected) {
				t.Errorf("%s differs (%v); actual:\n%s", path, err, actual)
			}
		})
	}
}

func TestControlCodesInDataAreEscaped(t *testing.T) {
	const controlText, escaped = "a\x1b[2J\r\n\u009b\u202e\xffz", `a\x1b[2J\r\n\u009b\u202e\xffz`
	causes := []ledger.Cause{{Table: controlText, Cause: controlText, Examples: []ledger.Example{{File: controlText, Message: controlText, Raw: controlText}}}}
	results := []ledger.ResultSet{{Title: controlText, Columns: []ledger.Heading{{Name: controlText}}, Rows: [][]string{{controlText}}}}
	run := ledger.Run{
		ID: controlText, Pipeline: controlText, Schema: controlText, Job: controlText, Error: controlText, Outputs: []string{controlText + "/report.html"}, Notes: []string{controlText},
		Tables: map[string]ledger.Counts{controlText: {Removed: 1}}, Published: true,
		Held: []ledger.Held{{ID: 1, Table: controlText, File: controlText, Cause: controlText}}, Pending: []ledger.Held{{File: controlText, Cause: controlText}},
		Deliveries: []ledger.Delivery{{Table: controlText, Sender: controlText, Location: controlText}, {}},
		Rejects:    causes, Orphans: causes, Samples: results, Findings: results, Steps: []ledger.Step{{Name: controlText}},
	}
	var out strings.Builder
	p := New(&out)
	p.PrintRunDetail(run)
	p.PrintRuns([]ledger.Run{run})
	p.PrintCauses(causes)
	p.PrintDeliveries([]store.DeliveryRow{{TableName: controlText, Sender: controlText, Location: controlText, Sheet: new(controlText), Reason: new(controlText)}})
	p.PrintResultSet(results[0])
	NewProgress(&out).Update([]ledger.Progress{{Table: controlText, Chunks: 2, ChunksDone: 1}})
	if actual := out.String(); strings.ContainsAny(actual, "\x1b\r\u009b\u202e") || !utf8.ValidString(actual) || !strings.Contains(actual, escaped) {
		t.Errorf("actual %q", actual)
	}
}

func TestColourRequiresTerminalWithoutNoColor(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	for _, c := range []struct {
		w              *os.File
		term, noColour string
		expected       bool
	}{{terminal, "xterm", "", true}, {terminal, "xterm", "1", false}, {terminal, "dumb", "", false}, {file, "xterm", "", false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColour)
		if actual := New(c.w).colour; actual != c.expected {
			t.Errorf("%s with TERM=%s NO_COLOR=%s: colour is %t", c.w.Name(), c.term, c.noColour, actual)
		}
	}
}
