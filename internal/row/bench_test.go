package row_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/workflows/cars"
	"github.com/waybill-etl/waybill/workflows/procurement"
	"github.com/waybill-etl/waybill/workflows/retail"
)

func BenchmarkDecodeProcurement(b *testing.B) {
	exports := filepath.Join(generate(b, "make_procurement.py"), "exports")
	lines := builtIn(b, procurement.Spec(), "order_lines")
	whole := *lines
	whole.Key = []string{"po_number", "line"}
	whole.Columns = append(lines.Inputs(),
		pipeline.Column{Name: "status", Type: pipeline.Text, From: []string{"Order Status (Header)"}},
		pipeline.Column{Name: "transmission", Type: pipeline.Text, From: []string{"Order Transmission Status (Header)"}})

	b.Run("13 columns", func(b *testing.B) { benchmarkDecode(b, &whole, filepath.Join(exports, "Order_line_list.csv")) })
	b.Run("lines", func(b *testing.B) { benchmarkDecode(b, lines, filepath.Join(exports, "Order_line_list.csv")) })
	b.Run("approvals", func(b *testing.B) {
		benchmarkDecode(b, builtIn(b, procurement.Spec(), "approval_data"), filepath.Join(exports, "Approval_list.csv"))
	})
}

func BenchmarkDecodeRetail(b *testing.B) {
	benchmarkDecode(b, builtIn(b, retail.Spec(), "retail_sales"), testenv.Shared(b, "data/retail/by-day/2010-12-01.csv"))
}

func BenchmarkDecodeCars(b *testing.B) {
	feed := filepath.Join(generate(b, "make_dealer_feeds.py", "--cars", "500"), "feeds", "provider1", "dealership1.csv")
	benchmarkDecode(b, builtIn(b, cars.Spec(), "dealer_data"), feed)
}

func generate(b *testing.B, tool string, args ...string) string {
	dir := b.TempDir()
	args = append([]string{testenv.Shared(b, "tools/"+tool), dir}, args...)
	if out, err := exec.CommandContext(b.Context(), testenv.Program(b, "python3"), args...).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return dir
}

func builtIn(t testing.TB, spec pipeline.Spec, name string) *pipeline.Table {
	t.Helper()
	built, err := pipeline.Build(spec)
	if err != nil {
		t.Fatal(err)
	}
	table, _ := built.Table(name)
	return table
}

// benchmarkDecode decodes one row an operation. It keeps to the first rows of
// the file, since in a run a record has just been scanned and is in the cache.
func benchmarkDecode(b *testing.B, table *pipeline.Table, path string) {
	const kept = 4000
	data, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	matcher := row.NewMatcher(table)
	input := source.Input{Name: path, Data: bytes.NewReader(data), Size: int64(len(data))}
	shape, err := formats.Inspect(b.Context(), input, source.Options{}, matcher.Score)
	if err != nil {
		b.Fatal(err)
	}
	binding, err := matcher.Bind(shape.Header)
	if err != nil {
		b.Fatal(err)
	}
	var want []source.ProjectedColumn
	for _, index := range binding.Source {
		want = append(want, source.ProjectedColumn{Index: index})
	}
	var records [][]source.Cell
	err = formats.Read(b.Context(), input, shape, shape.Body, source.Selection{Columns: want}, func(record *source.Record) error {
		if len(records) < kept {
			cells := make([]source.Cell, len(want))
			for i, cell := range record.Cells {
				cells[i].Text = bytes.Clone(cell.Text)
			}
			records = append(records, cells)
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	decoder, err := row.NewDecoder(table, binding.Layout, row.Settings{})
	if err != nil {
		b.Fatal(err)
	}

	var out []byte
	var verdict row.Verdict
	b.ReportAllocs()
	before := cpuTime(b)
	for next := 0; b.Loop(); next++ {
		if next == len(records) {
			next = 0
		}
		if out, verdict = decoder.Decode(out[:0], records[next], 1); verdict != row.Valid {
			b.Fatal(decoder.Faults())
		}
	}
	b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
}

// cpuTime does not count the time that a busy machine gives to other processes.
func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
