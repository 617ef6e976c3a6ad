package jsondoc_test

import (
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

const nut, bolt = `{"id":1,"name":"nut","qty":5}`, `{"id":2,"name":"bolt"}`

var documentCases = map[string]struct {
	content  string
	expected []string
}{
	"one line":         {"[" + nut + "," + bolt + "]", []string{"1: 1|nut|5", "2: 2|bolt|"}},
	"indented":         {"\uFEFF{\r\n\"items\": [\r\n" + nut + ",\r\n\r\n{\n\"id\": 2}]}", []string{"3: 1|nut|5", "5: 2||"}},
	"one object":       {nut, []string{"1: 1|nut|5"}},
	"JSON Lines":       {nut + "\n\n" + bolt, []string{"1: 1|nut|5", "3: 2|bolt|"}},
	"envelope":         {`{"id":7,"name":"batch","links":[{"url":"x"}],"data":{"items":[` + bolt + `]}}`, []string{"1: 2|bolt|"}},
	"pages":            {`[{"page":1,"items":[` + nut + `]},{"items":null},{"items":` + bolt + `}]`, []string{"1: 1|nut|5", "3: 2|bolt|"}},
	"blank records":    {"[null,{}," + nut + "]", []string{"3: 1|nut|5"}},
	"exact values":     {`[{"id":12345678901234567890.10,"name":"\"\u00e9\ud83d\ude00","qty":null}]`, []string{`1: 12345678901234567890.10|"é😀|`}},
	"nested values":    {`[{"id":1,"name":[{"id":3}, "a"],"qty":{"net": 2}}]`, []string{`1: 1|[{"id":3}, "a"]|{"net": 2}`}},
	"malformed record": {`[{"id":1,"id":2},5,{"name":"\ud83d"},` + nut + "]", []string{`1! the key "id" is given twice`, "2! the record is a single value, without names", `3! the value of "name" cannot be read: it has half of a surrogate pair, which is not text`, "4: 1|nut|5"}},
}

func TestRecords(t *testing.T) {
	for name, c := range documentCases {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.json", c.content), c.expected...)
		})
	}
}

func TestHeadersTypesAndSourceText(t *testing.T) {
	const record = `{"sku": "1.5", "price": {"amount": 1.5, "tax": {"rate": 0}}, "tags": ["a"]}`
	input := sourcetest.NewInput("a.json", `{"sent": 1, "items": [`+record+`, {"price": null, "note": "x"}]}`)
	sourcetest.AssertEqual(t, []string{"sku", "price.amount", "price.tax.rate", "tags", "note"}, sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, nil)).Header)
	expected := sourcetest.Record{Line: 1, Cells: []string{"1.5", "1.5", "0", `["a"]`, ""}, Typed: []bool{false, true, true, true, false}, Raw: record}
	sourcetest.AssertEqual(t, expected, sourcetest.Must(sourcetest.Reader{}.ReadAll(input))[0])
}

func TestRecordsAcrossBuffers(t *testing.T) {
	const count = 30_000
	records := sourcetest.Must(sourcetest.Stock.ReadAll(sourcetest.NewInput("a.json", "["+strings.Repeat(nut+",\n", count-1)+nut+"]")))
	sourcetest.AssertEqual(t, count, len(records))
	for i, record := range records {
		if record.Line != int64(i+1) || record.Raw != nut {
			t.Fatalf("record %d is %+v", i, record)
		}
	}
}

func TestRecordPath(t *testing.T) {
	selectPath := func(path string) sourcetest.Reader {
		return sourcetest.Reader{Options: source.Options{RecordPath: path}, Columns: sourcetest.Stock.Columns}
	}
	lists := sourcetest.NewInput("a.json", `{"added":[`+nut+`],"changed":[`+bolt+`]}`)
	sourcetest.Stock.AssertError(t, lists, `the records could be at "added" or "changed"; name one with its layout's record_path`)
	sourcetest.Reader{}.AssertError(t, lists, `the records could be at "added" or "changed"`)
	selectPath("changed").AssertRecords(t, lists, "1: 2|bolt|")
	selectPath("removed").AssertError(t, lists, `nothing at the record_path "removed"; it has records at "added" or "changed"`)

	orders := sourcetest.NewInput("a.json", `{"orders":[{"id":7,"lines":[`+nut+`]},{"id":8,"lines":[`+bolt+`]}]}`)
	sourcetest.Stock.AssertError(t, orders, `the records could be at "orders.lines" or "orders"`)
	selectPath("orders.lines").AssertRecords(t, orders, "1: 1|nut|5", "2: 2|bolt|")
	selectPath("orders").AssertRecords(t, orders, "1: 7||", "2: 8||")
}

func TestInvalidFileErrors(t *testing.T) {
	for content, expected := range map[string]string{
		"\r\n":                       "the file is empty",
		"[]":                         "the document has no records",
		`{"sent":1,"items":[]}`:      "the document has no records",
		"[" + nut + ",":              "the JSON document was cut short",
		"[" + nut + ",\n\n]":         "the file is not valid JSON",
		"[" + nut + ",\n{id:2}]":     "line 2: the file is not valid JSON",
		"[" + nut + "]\nx":           "line 2: the file is not valid JSON",
		"[\n{\"name\":\"caf\xE9\"}]": "line 2: the text is not valid utf-8",
		`[["id","name"],[1,"nut"]]`:  "the records are arrays",
		strings.Repeat("[", 30_000):  "over 100 levels of nesting",
	} {
		sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.json", content), expected)
	}
}

func FuzzJSONDocument(f *testing.F) {
	for _, c := range documentCases {
		f.Add(c.content)
	}
	sourcetest.FuzzFile(f, "a.json")
}
