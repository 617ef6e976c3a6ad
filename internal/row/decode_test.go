package row_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// orders has a template between columns that are read, and one that SQL computes.
func orders() *pipeline.Table {
	return &pipeline.Table{
		Name: "orders", Key: []string{"id"}, Nulls: []string{"NULL"},
		Skip: []pipeline.Skip{{Column: "code", Values: []string{"Total"}}, {Column: "line", Values: []string{"999"}}},
		Columns: []pipeline.Column{
			{Name: "code", Type: pipeline.Text, Upper: true, Validate: "alphanum,len_unless=3 line gt 5"},
			{Name: "id", Type: pipeline.Text, Template: "{code}-{line}"},
			{Name: "line", Type: pipeline.Integer, Validate: "gte=0"},
			{Name: "price", Type: pipeline.Decimal, Validate: "required,gte=0", Nulls: []string{"-"}},
			{Name: "twice", Type: pipeline.Decimal, SQL: "2 * price"},
			{Name: "day", Type: pipeline.Date, Validate: "gte=2000-01-01"},
			{Name: "tags", Type: pipeline.List, Validate: "max=2,dive,max=3"},
			{Name: "note", Type: pipeline.Text, Validate: "max=20"},
		},
	}
}

func newDecoder(t testing.TB, table *pipeline.Table, s row.Settings) *row.Decoder {
	t.Helper()
	d, err := row.NewDecoder(table, "", s)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// cells splits a record at bars.
func cells(record string) []source.Cell {
	var split []source.Cell
	for text := range strings.SplitSeq(record, "|") {
		split = append(split, source.Cell{Text: []byte(text)})
	}
	return split
}

func TestRowsReachPostgreSQL(t *testing.T) {
	d := newDecoder(t, orders(), row.Settings{DateOrder: pipeline.DayFirst})
	data := []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	for _, record := range []string{" abc |01|$1,234.50|1/2/2024|x, y|NA", "def|0|0| |NULL|"} {
		var verdict row.Verdict
		if data, verdict = d.Decode(append(data, 0, 7), cells(record), 1); verdict != row.Valid {
			t.Fatal(d.Faults())
		}
	}
	conn, err := pgx.Connect(t.Context(), testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "CREATE TABLE orders (code text, id text, line bigint, price numeric, day date, tags text[], note text)"); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.PgConn().CopyFrom(t.Context(), bytes.NewReader(data), "COPY orders FROM STDIN (FORMAT binary)"); err != nil {
		t.Fatal(err)
	}
	var got string
	err = conn.QueryRow(t.Context(), "SELECT string_agg(orders::text, ' ' ORDER BY id) FROM orders").Scan(&got)
	if want := `(ABC,ABC-1,1,1234.5,2024-02-01,"{x,y}",NA) (DEF,DEF-0,0,0,,,)`; got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestEqualValuesGiveEqualBytes(t *testing.T) {
	d := newDecoder(t, orders(), row.Settings{})
	plain, _ := d.Decode(nil, cells("ABC|1|1234.5|2024-01-13|a,b|é"), 1)
	dressed, _ := d.Decode(nil, cells(`abc|1.0|1,234.500|13 Jan 24|["a","b"]| e`+"\u0301"), 2)
	if len(plain) == 0 || !bytes.Equal(plain, dressed) {
		t.Errorf("%x differs from %x", plain, dressed)
	}
}

var rejections = map[string][]string{
	"abc|12.5|-5|31/02/2024||a\x00b": {
		`line is "12.5", which is not a whole number`, `price is "-5", but it must be at least 0`,
		`day is "31/02/2024", which is not a day of the calendar`, `note is "a␀b", which contains a NUL character`,
	},
	"|1|-|||": {"code is empty, but it is required", "price is empty, but it is required"},
	"ab|1|NaN|1999-12-31|long|": {
		`code is "ab", but it must have exactly 3 characters unless line is more than 5`, `price is "NaN", which is not a number`,
		`day is "1999-12-31", but it must be no earlier than 2000-01-01`, `tags is "long", which has an item that must have at most 3 characters`,
	},
	"abc|1|#N/A|||\x1b[2J\xff": {`price is "#N/A", which is not a number`, `note is "\x1b[2J�", which is not valid UTF-8`},
	strings.Repeat("x", 2001) + "|6|1|||": {
		`id is "` + strings.Repeat("X", 120) + `…", which makes the key longer than 2,000 bytes`,
	},
}

func TestARejectNamesEveryFailedColumn(t *testing.T) {
	d := newDecoder(t, orders(), row.Settings{})
	for record, expected := range rejections {
		// The second time round, the rules remember values that passed.
		for range 2 {
			out, verdict := d.Decode([]byte("kept"), cells(record), 1)
			var messages []string
			for _, fault := range d.Faults() {
				messages = append(messages, fault.Message)
			}
			if verdict != row.Rejected || string(out) != "kept" {
				t.Errorf("%.40q: verdict %d and output %q, expected Rejected and unchanged output", record, verdict, out)
			}
			if diff := cmp.Diff(expected, messages); diff != "" {
				t.Errorf("faults of %.40q (-expected +actual):\n%s", record, diff)
			}
		}
		if _, verdict := d.Decode(nil, cells("ab|6|1|||"), 1); verdict != row.Valid || d.Faults() != nil {
			t.Errorf("after %.40q, a good row has the faults %v", record, d.Faults())
		}
	}
}

func TestTheKeyOfARejectCanBeRead(t *testing.T) {
	d := newDecoder(t, orders(), row.Settings{})
	d.Decode(nil, cells("abc|2.0|-1|||"), 1)
	for column, want := range map[string]string{"id": "ABC-2", "line": "2", "price": "", "day": "", "twice": ""} {
		if got, ok := d.Text(column); got != want || ok != (want != "") {
			t.Errorf("%s is %q, %t; want %q", column, got, ok, want)
		}
	}
}

func TestSkippedRowsAreNeitherRejectedNorEvidence(t *testing.T) {
	d := newDecoder(t, orders(), row.Settings{})
	for _, record := range []string{"Total||oops|13/1/2024||", "TOTAL|1|1,5|||", "abc|999.0|1|||"} {
		if out, verdict := d.Decode(nil, cells(record), 1); verdict != row.Filtered || out != nil || d.Faults() != nil {
			t.Errorf("%s has the verdict %d", record, verdict)
		}
	}
	if seen := d.TakeEvidence(); len(seen) > 0 {
		t.Errorf("the evidence is %v", seen)
	}
}

func TestCleanRowsDoNotAllocate(t *testing.T) {
	d := newDecoder(t, orders(), row.Settings{})
	// Too many values for the rules to remember.
	var records [][]source.Cell
	for i := range 20_000 {
		records = append(records, cells(fmt.Sprintf("c%d|%d|$1,%03d.50|%d/13/20%02d|a,%d|café %d", i, i+1000, i%1000, i%12+1, i%60, i%1000, i)))
	}
	var out []byte
	allocations := testing.AllocsPerRun(1, func() {
		for _, record := range records {
			var verdict row.Verdict
			if out, verdict = d.Decode(out[:0], record, 1); verdict != row.Valid {
				t.Fatal(d.Faults())
			}
		}
	})
	// A collection empties validator's pool, and the race detector does so all the time.
	build, _ := debug.ReadBuildInfo()
	if allocations > float64(len(records))/100 && !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Errorf("%v allocations for %d rows", allocations, len(records))
	}
}

// What a decoder has seen before must not change what it makes of a record.
func FuzzDecode(f *testing.F) {
	for record := range rejections {
		f.Add("abc|1|1|2024-01-02|a|b", record)
		f.Add(record, "abc|1|1|2024-01-02|a|b")
	}
	used := newDecoder(f, orders(), row.Settings{})
	f.Fuzz(func(t *testing.T, earlier, record string) {
		const blanks = "|||||"
		used.Decode(nil, cells(earlier+blanks), 1)
		fresh := newDecoder(t, orders(), row.Settings{})
		actual, verdict := used.Decode(nil, cells(record+blanks), 2)
		expected, expectedVerdict := fresh.Decode(nil, cells(record+blanks), 2)
		faults := used.Faults()
		if diff := cmp.Diff(expectedVerdict, verdict) + cmp.Diff(expected, actual, cmpopts.EquateEmpty()) + cmp.Diff(fresh.Faults(), faults); diff != "" {
			t.Fatalf("verdict, output and faults (-fresh decoder +used decoder):\n%s", diff)
		}
		if (verdict == row.Rejected) != (faults != nil) {
			t.Fatalf("verdict %d has the faults %v", verdict, faults)
		}
		for _, fault := range faults {
			if text := fault.Value + fault.Message; !utf8.ValidString(text) || strings.Contains(text, "\x00") {
				t.Fatalf("PostgreSQL cannot store %q", text)
			}
		}
	})
}
