package load_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"github.com/waybill-etl/waybill/internal/infer"
	"github.com/waybill-etl/waybill/internal/ledger"
)

// draftCase is an inbox for `waybill init`. Its files are as in scriptStep.
type draftCase struct {
	files []string
	// sheets are those of book.xlsx, each as "name: line line …".
	sheets  []string
	options infer.Options
	// laterFiles arrive after the draft, for a second run.
	laterFiles []string
	// expectedRows has each table's rows after the last run, without Waybill's own columns.
	expectedRows map[string]string
	// expectedTexts are parts of the draft.
	expectedTexts []string
	// expectedHolds is the number of held files.
	expectedHolds int
}

// TestDraftsLoadTheirInbox runs what init drafts, unchanged.
func TestDraftsLoadTheirInbox(t *testing.T) {
	t.Parallel()
	shared := newDriver(t)
	for i, name := range slices.Sorted(maps.Keys(draftCases)) {
		t.Run(name, func(t *testing.T) {
			test, d, inbox, schema := draftCases[name], driver{shared.Store, t}, filepath.Join(t.TempDir(), "inbox"), fmt.Sprint("draft", i)
			d.must(os.Mkdir(inbox, 0o755))
			d.fillInbox(inbox, test.files...)
			if test.sheets != nil {
				d.must(writeDraftWorkbook(filepath.Join(inbox, "book.xlsx"), test.sheets))
			}
			definition, err := infer.Definition(t.Context(), []string{inbox}, test.options)
			d.must(err)
			t.Log("the draft is\n" + definition)
			for _, text := range test.expectedTexts {
				if !strings.Contains(definition, text) {
					t.Errorf("the draft lacks %q", text)
				}
			}
			job := d.buildJob(definition, schema, inbox)
			run := d.runJob(job)
			if test.laterFiles != nil {
				d.fillInbox(inbox, slices.Concat(test.files, test.laterFiles)...)
				run = d.runJob(job)
			}
			if run.Status != ledger.Succeeded || len(run.Held) != test.expectedHolds {
				t.Fatalf("the run ended as %s %q with the holds %+v, expected %d holds", run.Status, run.Error, run.Held, test.expectedHolds)
			}
			rows := map[string]string{}
			for _, table := range job.Spec.Tables {
				var columns []string
				for _, column := range table.Columns {
					columns = append(columns, `"`+column.Name+`"`)
				}
				query := "SELECT array_to_string(ARRAY[" + strings.Join(columns, "::text, ") + `::text], ',', '') FROM "` + table.Name + `"`
				if table.CompleteFor != nil {
					query += " WHERE removed_at IS NULL"
				}
				if rows[table.Name] = d.queryText(schema, query); run.Tables[table.Name].Rejected > 0 {
					t.Errorf("%s has rejects: %+v", table.Name, run.Rejects)
				}
			}
			if diff := gocmp.Diff(test.expectedRows, rows); diff != "" {
				t.Errorf("rows (-expected +actual):\n%s", diff)
			}
		})
	}
}

func writeDraftWorkbook(path string, sheets []string) (err error) {
	book := excelize.NewFile()
	for _, sheet := range sheets {
		name, lines, _ := strings.Cut(sheet, ": ")
		_, sheetErr := book.NewSheet(name)
		err = errors.Join(err, sheetErr)
		for i, line := range strings.Fields(lines) {
			err = errors.Join(err, book.SetSheetRow(name, fmt.Sprint("A", i+1), new(strings.Split(line, ","))))
		}
	}
	return errors.Join(err, book.DeleteSheet("Sheet1"), book.SaveAs(path))
}

var draftCases = map[string]draftCase{
	"unnamed and repeated headers": {
		files:        []string{"a: ref,Date,Date, T1,2026-03-02,2026-03-05,taxi T2,2026-03-03,2026-03-06,rail"},
		expectedRows: map[string]string{"a": "T1,2026-03-02,2026-03-05,taxi T2,2026-03-03,2026-03-06,rail"},
	},
	"no header, below a title": {
		files:         []string{"a: Plants 101,fern,4.5 102,moss,3.2 103,ivy,1.0"},
		expectedRows:  map[string]string{"a": "101,fern,4.5 102,moss,3.2 103,ivy,1"},
		expectedTexts: []string{"header_line: 2", `header_rows: 0  # a guess: "101, fern, 4.5" is data`},
	},
	"two header rows": {
		files:         []string{"a: Area,Year,Theft,,Fraud, ,,,Rate,,Rate North,2023,40,1.5,7,0.3 East,2023,9,0.4,2,0.1"},
		expectedRows:  map[string]string{"a": "East,2023,9,0.4,2,0.1 North,2023,40,1.5,7,0.3"},
		expectedTexts: []string{"header_rows: 2", "fraud_rate:"},
	},
	"labelled lines above the header": {
		files:        []string{"a: Supplier:,Acme Date:,2026-11-01 sku,qty,size A,1,2 B,3,4"},
		expectedRows: map[string]string{"a": "A,1,2 B,3,4"},
	},
	"comment lines, month names and percentages": {
		files:         []string{"a.csv: # nightly; by depot; all\n#\nid;day;rebate\n1;3. März 2026;8%\n# second depot\n2;05 Okt. 2026;12,5 %\n"},
		expectedRows:  map[string]string{"a": "1,2026-03-03,0.08 2,2026-10-05,0.125"},
		expectedTexts: []string{"language: de", "comment_prefix:"},
	},
	"escaped quotes": {
		files:        []string{"a.csv: id,note\n1,\"a \\\"big\\\" one\"\n2,plain\n"},
		expectedRows: map[string]string{"a": `1,a "big" one 2,plain`},
	},
	"a totals row and a footnote": {
		files:         []string{"a: id,qty,amount 1,2,10.5 2,1,4.5 3,5,20 Total,8,35 Source:ledger"},
		expectedRows:  map[string]string{"a": "1,2,10.5 2,1,4.5 3,5,20"},
		expectedTexts: []string{"id: integer"},
	},
	"a repeated header": {
		files:         []string{"a: id,qty 1,2 id,qty 2,1"},
		expectedRows:  map[string]string{"a": "1,2 2,1"},
		expectedTexts: []string{"qty: integer"},
	},
	"a trailer": {
		files:         []string{"a.csv: id,qty,size\n1,2,3\n2,1,3\nEND 20261101 2 rows\n"},
		expectedRows:  map[string]string{"a": "1,2,3 2,1,3"},
		expectedTexts: []string{"END * {rows} rows"},
	},
	"times in a zone": {
		files:         []string{"a: id,at 1,2026-07-15T12:00 2,2026-07-15T12:00Z"},
		options:       infer.Options{Timezone: "Europe/Berlin"},
		expectedRows:  map[string]string{"a": "1,2026-07-15 10:00:00+00 2,2026-07-15 12:00:00+00"},
		expectedTexts: []string{"timezone: Europe/Berlin"},
	},
	"senders with their own conventions": {
		files: []string{
			"acme/prices_2026-11-01.csv: SKU,Name,Price,Since\nA,café,\"1,250\",01/05/2026\nB,nut,2.50,01/13/2026\nC,pin,1,01/13/2026\n",
			"acme/prices_2026-11-02.csv: SKU,Name,Price,Since\nA,café,\"1,250\",01/05/2026\nB,nut,2.75,01/13/2026\n",
			"bauer/prices_2026-11-01.csv: Artikel;Text;Preis;Seit\nA;Gr\xf6\xdfe;1,250;01.05.2026\nB;Nut;2,5;13.01.2026\n",
			"corex/prices_2026-11-01.csv: A,bolt,3.5,2026-02-01\nB,cap,4.5,2026-02-02\n",
		},
		laterFiles: []string{"acme/prices_2026-11-03.csv: SKU,Name,Price,Since\nB,nut,3,01/02/2026\n", "dunmore/prices_2026-11-03: SKU,Name,Price,Since A,x,1,2026-01-01"},
		expectedRows: map[string]string{"prices": "acme,B,nut,3,2026-01-02 bauer,A,Größe,1.25,2026-05-01 bauer,B,Nut,2.5,2026-01-13 " +
			"corex,A,bolt,3.5,2026-02-01 corex,B,cap,4.5,2026-02-02 dunmore,A,x,1,2026-01-01"},
		expectedTexts: []string{`"{sender}/prices_{as_of}*.csv"`, "key: [sender, sku]", "complete_for: [sender]", "encoding: windows-1252  # a guess"},
	},
	"one sender's dates are no evidence for another's": {
		files:         []string{"de: sku,since D,13.01.2026", "us: sku,since U,01/05/2026"},
		expectedRows:  map[string]string{"inbox": "de,D,13.01.2026 us,U,01/05/2026"},
		expectedTexts: []string{`"01/05/2026" at us.csv:2 could be day first or month first`},
	},
	"a sender that changed its encoding and added a column": {
		files:        []string{"stock_2026-11-01.csv: sku,name\nA,caf\xe9\nB,x\n", "stock_2026-11-02.csv: sku,name,qty\nA,café,1\nB,x,2\n"},
		laterFiles:   []string{"stock_2026-11-03.csv: sku,name,qty\nA,thé,1\nB,x,2\n"},
		expectedRows: map[string]string{"stock": "A,thé,1 B,x,2"},
	},
	"another currency is another table": {
		files:        []string{"eu/prices: sku,Price(€) A,1", "us/prices: sku,Price($) A,2 B,3"},
		expectedRows: map[string]string{"prices": "A,1", "prices_2": "A,2 B,3"},
	},
	"a day's orders have no key": {
		files:         []string{"north/orders_2026-11-01: sku,qty A,1 B,2", "south/orders_2026-11-01: sku,qty A,5"},
		laterFiles:    []string{"north/orders_2026-11-02: sku,qty A,1"},
		expectedRows:  map[string]string{"orders": "north,2026-11-01,A,1 north,2026-11-01,B,2 north,2026-11-02,A,1 south,2026-11-01,A,5"},
		expectedTexts: []string{"mode: append", "[sku] is unique in each file"},
	},
	"senders in names, and dates in directories": {
		files: []string{
			"shop1_2026-11-01: sku,qty A,1", "shop2_2026-11-01: sku,qty A,2",
			"rates/2026/11/01/fx: currency,rate USD,1.1 CHF,0.9", "rates/2026/11/02/fx: currency,rate USD,1.2 CHF,0.8",
		},
		laterFiles: []string{"shop3_2026-11-02: sku,qty A,3"},
		expectedRows: map[string]string{
			"shop": "shop1,2026-11-01,A,1 shop2,2026-11-01,A,2 shop3,2026-11-02,A,3",
			"fx":   "2026-11-01,CHF,0.9 2026-11-01,USD,1.1 2026-11-02,CHF,0.8 2026-11-02,USD,1.2",
		},
	},
	"names whose dates read in two ways": {
		files:         []string{"orders_01.02.2026: sku,qty A,1", "orders_02.02.2026: sku,qty A,2", "orders_03.02.2026: sku,qty A,3"},
		expectedRows:  map[string]string{"orders": "2026-02-01,A,1 2026-02-02,A,2 2026-02-03,A,3"},
		expectedTexts: []string{"date_order: dmy  # a guess"},
	},
	"partition directories": {
		files:        []string{"region=north/part-0: id,qty 1,2", "region=south/part-0: id,qty 1,3"},
		expectedRows: map[string]string{"inbox": "north,1,2 south,1,3"},
	},
	"names that select each other's files": {
		files:        []string{"orders: id,name 1,a", "orders_old: id,name,size,note 2,b,2,x", "a/feed: x,y 1,2", "a/a/feed: p,q,r 3,4,5"},
		expectedRows: map[string]string{"orders": "1,a", "orders_old": "2,b,2,x", "feed": "3,4,5", "feed_2": "1,2"},
	},
	"sheets with different headers": {
		sheets:       []string{"Orders: order_no,total 1,5 2,6", "Shops: shop_id,town S1,Northby", "Empty: "},
		expectedRows: map[string]string{"orders": "1,5 2,6", "shops": "S1,Northby"},
	},
	"sheets with the same headers": {
		sheets:       []string{"North: sku,qty A,1", "South: sku,qty A,2 B,3"},
		expectedRows: map[string]string{"book": "North,A,1 South,A,2 South,B,3"},
	},
	"some sheets with the same headers": {
		sheets:       []string{"Jan: sku,qty A,1", "Feb: sku,qty A,2", "Notes: 1,first,2.5 2,second,3.5"},
		expectedRows: map[string]string{"jan": "A,1", "feb": "A,2", "notes": "1,first,2.5 2,second,3.5"},
	},
	"files of different names with the same keys": {
		files:        []string{"stock: sku,qty A,1 B,2", "stock_mean: sku,qty A,3 B,4"},
		expectedRows: map[string]string{"stock": "A,1 A,3 B,2 B,4"},
	},
	"a sender that dropped a column, and a day without rows": {
		files:        []string{"stock_2026-11-01: sku,qty,size A,1,5 B,2,6", "stock_2026-11-02: sku,qty A,1 B,3", "returns_2026-11-02: sku,reason", "towns: name,size"},
		expectedRows: map[string]string{"stock": "A,1, B,3,", "returns": "", "towns": ""},
	},
	"prose, and a table too wide": {
		files:         []string{"a: id,qty 1,2", "README.txt: Read, then load\n", "notes.txt: Dear, all\nx\n" + strings.Repeat("a, b\na, b\na, b, c\n", 20), "wide: " + strings.Repeat("1,", 1600) + "1"},
		expectedRows:  map[string]string{"a": "1,2"},
		expectedTexts: []string{"Not read: README.txt", "Not read: notes.txt", "Not read: wide.csv"},
	},
	"documents": {
		files: []string{
			`shop.json: {"orders": [{"no": 1, "price": {"amount": 1.5}}, {"no": 2}], "shops": [{"id": "S1"}, {"id": "S2"}]}`,
			"feed.xml: <feed><item sku='009'><qty>3</qty></item><item sku='010'><qty>4</qty></item></feed>",
		},
		expectedRows: map[string]string{"orders": "1,1.5 2,", "shops": "S1 S2", "feed": "009,3 010,4"},
	},
	"files that cannot be read": {
		files:         []string{"stock_2026-11-01: sku,qty A,1", "stock_2026-11-02.csv: ", "broken.xlsx: PK", "cyrillic.csv: a,b\n1,\xcf\xf0\xe8\xe2\xe5\xf2\n", "scan.pdf: x"},
		expectedRows:  map[string]string{"stock": "A,1"},
		expectedTexts: []string{"a run will hold it: stock_2026-11-02.csv", "Not read: broken.xlsx", "Not read: cyrillic.csv", "Not read: scan.pdf"},
		expectedHolds: 1,
	},
}
