package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
)

// files holds contents by name.
type files map[string]string

func (f files) save(t testing.TB) string {
	t.Helper()
	directory := filepath.Join(t.TempDir(), "shop")
	for name, content := range f {
		path := filepath.Join(directory, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

// define infers a definition, and checks that it would load every row of the files without help.
func define(t testing.TB, path string, o Options) (pipeline.Spec, string) {
	t.Helper()
	text, err := Definition(t.Context(), []string{path}, o)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := pipeline.Parse("inferred.yaml", []byte(text), nil)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	listing, err := local.Origin{}.List(t.Context(), []string{path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range listing.Objects {
		tableCount := 0
		for _, table := range spec.Tables {
			if matcher, path := match.New(&table), toMatchPath(object); matcher.Selects(path) && !matcher.IsExcluded(path) {
				tableCount++
				if err := origin.WithInput(t.Context(), local.Origin{}, object, func(content source.Input) error {
					return decodeAll(t.Context(), &table, matcher.MatchPath(path), content)
				}); err != nil {
					t.Fatalf("%s: %v by\n%s", object.Location(), err, text)
				}
			}
		}
		if tableCount != 1 {
			t.Fatalf("%s is selected by %d tables of\n%s", object.Location(), tableCount, text)
		}
	}
	return spec, text
}

// decodeAll reads a file as a run does, and fails on whatever would reject a sound row or hold the file.
func decodeAll(ctx context.Context, table *pipeline.Table, path match.PathMatch, content source.Input) error {
	inspection, err := match.New(table).Inspect(ctx, content, path, "", delivery.Flags{})
	if err != nil || inspection.Hold != nil {
		return fmt.Errorf("inspection: %v, %+v", err, inspection.Hold) //nolint:errorlint // err may be nil
	}
	layout, settings := inspection.Binding.Layout, row.Settings{}
	var selection source.Selection
	for i, column := range table.Columns {
		selection.Columns = append(selection.Columns, source.ProjectedColumn{Index: inspection.Binding.Source[i], Type: column.Type})
	}
	for {
		decoder, err := row.NewDecoder(table, layout, settings)
		if err != nil {
			return err
		}
		var rejected error
		keys := map[string]bool{}
		err = formats.Read(ctx, content, inspection.Shape, inspection.Shape.Body, selection, func(record *source.Record) error {
			if record.Malformed != "" {
				return nil
			}
			cells := slices.Clone(record.Cells)
			for i, column := range table.Columns {
				if value, isPlaceholder := path.Values[column.Name]; isPlaceholder {
					cells[i] = source.Cell{Text: []byte(value)}
				}
			}
			if _, verdict := decoder.Decode(nil, cells, record.Line); verdict != row.Valid {
				rejected = errors.New(decoder.Faults()[0].Message)
			}
			key := strings.Join(mapSlice(table.Key, func(name string) string { text, _ := decoder.Text(name); return text }), "\x00")
			if key != "" && keys[key] {
				rejected = errors.New("the key " + key + " repeats")
			}
			keys[key] = true
			return nil
		})
		if err != nil {
			return err
		}
		evidence := decoder.TakeEvidence()
		if cause := row.Contradiction(table, layout, settings, evidence); cause != "" {
			return errors.New(cause)
		}
		decided, mustRepeat, err := row.Decide(table, layout, settings, evidence, nil)
		if err != nil || !mustRepeat {
			return cmp.Or(err, rejected)
		}
		settings.Assumed = decided
	}
}

func TestThreeRelatedFiles(t *testing.T) {
	_, actual := define(t, files{
		"customers.csv":      "Customer ID,Name,ZIP\n1,Inn,00501\n2,Bar,\n",
		"orders_2024-01.csv": "order_no,customer_id,Placed,reason\nA1,1,13/01/2024,\nA2,2,02/01/2024,gift\n",
		"orders_2024-02.csv": "customer_id,Order No,placed,reason\n9,A3,01/02/2024,\n",
		"lines.csv":          "line;order_no;sku;price\n1;A1;P;1,50\n2;A1;Q;NA\n1;A2;R;1.234\n",
	}.save(t), Options{})
	const expected = `# Each type fits every row that was read. Check what is marked as a guess.
# To load the files, save this as shop.yaml and run
#   waybill run shop.yaml PATH...
name: shop

tables:
  # 2 rows in customers.csv
  customers:
    mode: upsert  # a guess: the table has the newest row of each key
    key: [customer_id]  # a guess: unique in all rows; a later file updates rows by it
    files: [customers*.csv]
    columns:
      customer_id: {type: integer, from: Customer ID}  # "1"
      name: {type: text, from: Name}  # "Inn"
      zip: {type: text, from: ZIP}  # text, so that "00501" keeps its zeros; 1 blank

  # 3 rows in orders_2024-01.csv and 1 more file
  orders:
    mode: upsert  # a guess: the table has the newest row of each key
    key: [order_no]  # a guess: unique in all rows; a later file updates rows by it
    files: [orders*.csv]
    columns:
      order_no: text  # "A1"
      customer_id: integer  # "1"
      placed: {type: date, from: Placed}  # "13/01/2024"
      given_reason: {type: text, from: reason}  # "gift"; 2 blank
    layouts:
      default:
        date_order: dmy  # as "13/01/2024" at orders_2024-01.csv:2 shows
    # A row whose parent is unknown waits in orders_orphans until the parent comes.
    references:
      customer_id: customers  # a guess: 2 of 3 rows checked have their parent

  # 3 rows in lines.csv
  lines:
    mode: upsert  # a guess: the table has the newest row of each key
    key: [order_no, line]  # a guess: unique in all rows; a later file updates rows by it
    files: [lines*.csv]
    columns:
      line: integer  # "1"
      order_no: text  # "A1"
      sku: text  # "P"
      price: {type: decimal, nulls: NA}  # "1,50"
    layouts:
      default:
        decimal: comma  # as "1,50" at lines.csv:2 shows
    # A row whose parent is unknown waits in lines_orphans until the parent comes.
    references:
      order_no: orders  # a guess: 3 of 3 rows checked have their parent
`
	if diff := gocmp.Diff(expected, actual); diff != "" {
		t.Errorf("definition (-expected +actual):\n%s", diff)
	}
}

func TestKeyAndMode(t *testing.T) {
	for _, test := range []struct {
		// Each of days is the content of one file, whose name has the date in place of DATE.
		name, days string
		// expected is the mode, the key and complete_for.
		expected string
	}{
		{"stock_DATE", "id,qty 1,2 2,2", "upsert [id] []"},
		{"stock_DATE", "sku,qty A,1 B,2|sku,qty A,3 B,4", "upsert [sku] [all]"},
		{"stock_DATE", "sku,qty A,1 B,2 C,1|sku,qty A,3 D,4", "upsert [sku] []"},
		{"feed_DATE", "sku,qty A,1 B,2 C,1|sku,qty A,1 B,2 C,5", "upsert [sku] [all]"},
		{"feed_DATE", "sku,qty A,1 B,2|sku,qty A,3 B,4", "append [] []"},
		{"feed_DATE", "sku,qty A,1 B,2", "append [] []"},
		{"feed_DATE", "store,date,sold 1,2026-11-01,5 2,2026-11-01,6|store,date,sold 1,2026-11-02,5 2,2026-11-02,7", "upsert [store date] []"},
		{"orders_DATE", "sku,qty A,1 B,2", "append [] []"},
		{"orders_DATE", "sku,qty A,1 B,2|sku,qty C,1 D,2", "append [] []"},
		{"orders_DATE", "sku,qty A,1 B,2|sku,qty A,1 B,2", "append [] []"},
		{"orders_DATE", "customer_id,qty 7,1 8,2", "append [] []"},
		{"orders_DATE", "line,sku 1,A 2,B", "append [] []"},
		{"orders_DATE", "id,sku 1,A 2,B", "append [] []"},
		{"orders_DATE", "id,sku 1,A 2,B|id,sku 1,C 2,D", "append [] []"},
		{"orders_DATE", "order_no,sku 1,A 2,B|order_no,sku 1,C 2,D", "append [] []"},
		{"orders_DATE", "id,sku 1,A 2,B|id,sku 3,A 4,B", "upsert [id] []"},
		{"orders_DATE", "sku,order_no A,501 B,502", "upsert [order_no] []"},
		{"orders_DATE", "order_no,sku 1,A 2,B|order_no,sku 1,A 2,B 3,A", "upsert [order_no] []"},
		{"orders_DATE", "order_no,line,sku 7,1,A 7,2,B|order_no,line,sku 8,1,A", "upsert [order_no line] []"},
		{"order_lines", "po_number_header,line,sku 7,1,A 7,2,B", "upsert [po_number_header line] []"},
		{"spend", "payee,date,ref,amount Acme,2026-03-01,T1,5 Bolt,2026-03-02,T2,6", "upsert [ref] []"},
		{"DATE", "sku,order_no A,501 B,501", "append [] []"},
		{"orders", "sku,qty A,1 B,2", "append [] []"},
		{"things", "item,qty bolt,2 bolt,2", "replace [] []"},
		{"things_N", "item,qty bolt,2 bolt,2|item,qty nut,2 nut,2", "append [] []"},
		{"things_N", "item,qty bolt,2 bolt,2|item,qty bolt,2 bolt,2 nut,1", "replace [] []"},
	} {
		inbox := files{}
		for i, content := range strings.Split(test.days, "|") {
			inbox[strings.NewReplacer("DATE", fmt.Sprint("2026-11-0", i+1), "N", fmt.Sprint(i)).Replace(test.name)+".csv"] = joinLines(content)
		}
		spec, text := define(t, inbox.save(t), Options{})
		table := spec.Tables[0]
		if fmt.Sprintf("%s %s %s", table.Mode, table.Key, table.CompleteFor) != test.expected || !strings.Contains(text, "\n    mode: "+string(table.Mode)+"  # a guess") {
			t.Errorf("%s %s: expected %s in\n%s", test.name, test.days, test.expected, text)
		}
	}
}

func TestPatterns(t *testing.T) {
	for paths, expected := range map[string][]string{
		"stock_2026-11-01.csv stock_2026-11-02(1).csv":      {"stock_{as_of}*.csv"},
		"stock_2026-11-01.csv archive/stock_2026-10-01.csv": {"stock_{as_of}*.csv"},
		"co2.csv":                   {"co2*.csv"},
		"acme/stock_2026-11-01.csv": {"acme/stock_{as_of}*.csv"},
		"acme/acme_20261101.csv bauer/bauer_20261101.csv":                {"{sender}/{sender}_{as_of}*.csv"},
		"acme/2026/stock_2026-11-01.csv bauer/2025/stock_2025-11-01.csv": {"{sender}/[0-9]*/stock_{as_of}*.csv"},
		"acme/old/stock.csv acme/stock.csv bauer/stock.csv":              {"{sender}/old/stock*.csv", "{sender}/stock*.csv"},
		"eu/101/stock.csv eu/102/stock.csv us/101/stock.csv":             {"{sender}/{sender_2}/stock*.csv"},
		"2026-11-01/acme.csv 2026-11-01/bauer.csv":                       {"{as_of}/{sender}.csv"},
		"stock_2026-11-01_acme.csv stock_2026-11-01_bauer.csv":           {"stock_{as_of}_{sender}.csv"},
		"export_8812_2026-11-01.csv export_9077_2026-11-02.csv":          {"export_[0-9]*_{as_of}*.csv"},
		"stock_2026-11-01_part1.csv stock_2026-11-01_part2.csv":          {"stock_{as_of}_part*.csv"},
	} {
		inbox := files{}
		for path := range strings.FieldsSeq(paths) {
			inbox[path] = "sku,qty\nA,1\n"
		}
		spec, _ := define(t, inbox.save(t), Options{})
		if diff := gocmp.Diff(expected, spec.Tables[0].Files); diff != "" || len(spec.Tables) != 1 {
			t.Errorf("%s: %d tables; files (-expected +actual):\n%s", paths, len(spec.Tables), diff)
		}
	}
}

func TestEncodingGuess(t *testing.T) {
	for content, expected := range map[string]string{
		"name\nGr\xf6\xdfe 5 \x80\n":       "windows-1252",
		"i\x00d\x00\n\x001\x00\n\x00":      "utf-16le",
		"\x00i\x00d\x00\n\x001\x00\n":      "utf-16be",
		"name\n\xcf\xf0\xe8\xe2\xe5\xf2\n": "",
		"name\ncafé\ncaf\xe9\n":            "",
		"name\nplain\n":                    "",
	} {
		if actual := guessEncoding(source.Input{Name: "a.csv", Data: strings.NewReader(content), Size: int64(len(content))}); actual.label != expected {
			t.Errorf("%q: the guess is %q, expected %q", content, actual.label, expected)
		}
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("é東", 30)
	spec, _ := define(t, files{
		"2024 [final]\n.csv": "InvoiceNo,HTTPStatus,Prix (€) café,Price,Price %,price,#,2019,xmin,_line,y,null,\"a: \"\"b\"\"\",x" + long + "1,x" + long + "2\n" +
			strings.Repeat("1,", 14) + "1\n",
	}.save(t), Options{})
	short := "x" + strings.Repeat("e東", 12) + "e"
	expected := "invoice_no http_status prix_cafe price price_percent price_2 number column_2019 xmin_2 line y null a_b " + short + " " + short + "_2"
	if actual := strings.Join(mapSlice(spec.Tables[0].Columns, func(c pipeline.Column) string { return c.Name }), " "); actual != expected {
		t.Errorf("actual  %s\nwant %s", actual, expected)
	}
	if spec.Name != "data_2024_final" {
		t.Errorf("the pipeline is called %s", spec.Name)
	}
}

func TestEachFileGoesToOneTable(t *testing.T) {
	const narrow, wide = "id,name\n1,a\n", "id,name,size,note\n1,a,2,x\n"
	for name, f := range map[string]files{
		"one name starts another":     {"orders.csv": narrow, "orders_new_york.csv": wide},
		"one name in two directories": {"a/feed.csv": narrow, "b/feed.csv": wide},
		"nested directories":          {"a/feed.csv": narrow, "a/a/feed.csv": wide},
		"interleaved":                 {"1.csv": narrow, "2.csv": wide, "3.TSV": "name\tid\nb\t2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if spec, text := define(t, f.save(t), Options{}); len(spec.Tables) != 2 {
				t.Errorf("expected two tables in\n%s", text)
			}
		})
	}
}

func TestCommentsOnMalformedRows(t *testing.T) {
	_, text := define(t, files{"waybill.csv": ",a,b,c,d\n0,1,caf\xe9,1,1\n1,2,3,4,5,6\n2,2,x,1,1\n"}.save(t), Options{Encoding: "windows-1252"})
	for _, expected := range []string{"rejected: 1 row more", `column_1: "#1"`, "encoding: windows-1252", "café", "name: imports"} {
		if !strings.Contains(text, expected) {
			t.Errorf("no %q in\n%s", expected, text)
		}
	}
}

func TestLimitAllowsForTheMalformedRows(t *testing.T) {
	spec, text := define(t, files{"t.csv": "a,b\n" + strings.Repeat("1,2\n1,2\n1,2,3\n1,2\n1,2\n", 20)}.save(t), Options{})
	if diff := gocmp.Diff(pipeline.Limit{Percent: 20, Rows: 10}, spec.Tables[0].Limits.Rejected); diff != "" {
		t.Errorf("limits.rejected (-expected +actual):\n%s\n%s", diff, text)
	}
}

func TestUnreadableColumnIsLeftOut(t *testing.T) {
	spec, text := define(t, testenv.Shared(t, "data/formats/parquet/nested_maps.snappy.parquet"), Options{})
	if diff := gocmp.Diff([]string{"b", "c"}, mapSlice(spec.Tables[0].Columns, func(c pipeline.Column) string { return c.Name })); diff != "" || !strings.Contains(text, `# Left out: column "a"`) {
		t.Errorf("columns (-expected +actual):\n%s\n%s", diff, text)
	}
}

func TestRefusals(t *testing.T) {
	for expected, f := range map[string]files{
		"a.csv: the file is empty": {"a.csv": ""},
		"--encoding":               {"a.csv": "x,y\n1,\xcf\xf0\xe8\xe2\n"},
		"a.pdf is of a kind":       {"a.pdf": "x"},
		"there is no file":         {".hidden.csv": "x"},
	} {
		if _, err := Definition(t.Context(), []string{f.save(t)}, Options{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}

func TestPublicData(t *testing.T) {
	for _, path := range []string{"sales/extra_data.parquet", "retail/by-day/2010-12-*.csv", "procurement"} {
		define(t, filepath.Join(testenv.Shared(t, "data"), path), Options{})
	}
}
