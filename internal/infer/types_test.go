package infer

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/waybill-etl/waybill/pipeline"
)

func TestTypes(t *testing.T) {
	for _, c := range []struct {
		header, values string
		options        Options
		expected       pipeline.Type
		expectedText   string
	}{
		{values: "1|-20|0", expected: pipeline.Integer},
		{values: "17850.0|13047.0", expected: pipeline.Integer},
		{values: "1,234|1,234,567", expected: pipeline.Integer},
		{values: "1.234|1.234.567", expected: pipeline.Integer, expectedText: "decimal: comma"},
		{values: "9223372036854775807", expected: pipeline.Integer},
		{values: "1|9223372036854775808", expected: pipeline.Decimal},
		{values: "12.00|13.00", expected: pipeline.Decimal},
		{values: "$5|(7)", expected: pipeline.Decimal},
		{values: "0.5|.05|1e-05", expected: pipeline.Decimal},
		{header: "unit price", values: "5|7", expected: pipeline.Decimal},
		{values: "1|NA|NULL", expected: pipeline.Integer, expectedText: "nulls: [NA,"},
		{values: "NA|EU", expected: pipeline.Text},
		{values: "NA|NO", expected: pipeline.Text},
		{values: "12|007", expected: pipeline.Text, expectedText: `"007" keeps its zeros`},
		{values: "+4930123456", expected: pipeline.Text},
		{values: "8E5|1E2", expected: pipeline.Text},
		{header: "Phone number", values: "5550100", expected: pipeline.Text, expectedText: "may start with a zero"},
		{values: "1|2|#N/A", expected: pipeline.Text, expectedText: `numbers, but for 1 value such as "#N/A" at t.csv:4`},
		{values: "$5|€5", expected: pipeline.Text, expectedText: "mixes the currencies"},
		{values: "1.5|1,5", expected: pipeline.Text, expectedText: "opposite ways"},
		{values: "1,234", expected: pipeline.Text, expectedText: "--decimal comma or dot"},
		{values: "1,234", options: Options{Decimal: pipeline.Dot}, expected: pipeline.Integer, expectedText: "decimal: dot"},
		{values: "1,234", options: Options{Decimal: pipeline.Comma}, expected: pipeline.Decimal, expectedText: "decimal: comma"},
		{values: "1.5", options: Options{Decimal: pipeline.Comma}, expected: pipeline.Text, expectedText: "does not fit --decimal comma"},
		{values: "Y|n", expected: pipeline.Boolean},
		{values: "false", expected: pipeline.Boolean},
		{values: "F|F", expected: pipeline.Text},
		{values: "0|1", expected: pipeline.Integer},
		{values: "2024-01-02|3 Jan 2024", expected: pipeline.Date},
		{values: "1/2/2024|1/13/2024", expected: pipeline.Date, expectedText: "date_order: mdy"},
		{values: "1/2/2024", expected: pipeline.Text, expectedText: "--date-order dmy or mdy"},
		{values: "1/2/2024", options: Options{DateOrder: pipeline.DayFirst}, expected: pipeline.Date, expectedText: "date_order: dmy"},
		{values: "13/1/2024|1/13/2024", expected: pipeline.Text, expectedText: "opposite ways"},
		{values: "24-01-15|24-02-28", expected: pipeline.Text, expectedText: "format: YY-MM-DD"},
		{values: "24/01/15 10:00", expected: pipeline.Text, expectedText: "year first or last"},
		{values: "24-01-15", options: Options{DateOrder: pipeline.DayFirst}, expected: pipeline.Date},
		{values: "01/12/24|01/13/24", expected: pipeline.Date, expectedText: "date_order: mdy"},
		{values: "24.01.15|24.01.99", expected: pipeline.Date, expectedText: "date_order: dmy"},
		{values: "8%|12.5 %", expected: pipeline.Decimal, expectedText: "format: percent"},
		{values: "8%|8%|8", expected: pipeline.Text, expectedText: "percentages, but for"},
		{values: "3 mars 2026|5 août 2026", expected: pipeline.Date, expectedText: "language: fr"},
		{values: "2024-01-02|2024-01-03|2024-02-31", expected: pipeline.Text, expectedText: "dates, but for"},
		{values: "2024-01-02|2024-01-02 00:00", expected: pipeline.Timestamp},
		{values: "2024-01-02 9 pm", expected: pipeline.Timestamp},
		{values: "2024-01-02T10:00:00Z", expected: pipeline.TimestampTZ},
		{values: "2024-01-02T10:00:00Z|2024-01-02T10:00:00", expected: pipeline.Text, expectedText: "has a zone"},
		{values: "2024-01-02T10:00:00.123456789", expected: pipeline.Text},
		{values: "0 - 00:07:49|25:00:00", expected: pipeline.Interval},
		{values: "5m|3d", expected: pipeline.Text},
		{values: "[1]", expected: pipeline.Text},
		{values: "", expected: pipeline.Text, expectedText: "always blank"},
	} {
		t.Run(c.values, func(t *testing.T) {
			content := "row\t" + cmp.Or(c.header, "value") + "\n"
			for value := range strings.SplitSeq(c.values, "|") {
				content += "x\t" + value + "\n"
			}
			spec, text := define(t, files{"t.csv": content}.save(t), c.options)
			if actual := spec.Tables[0].Columns[1].Type; actual != c.expected || !strings.Contains(text, c.expectedText) {
				t.Errorf("expected %s and %q in\n%s", c.expected, c.expectedText, text)
			}
		})
	}
}

func TestTypedValuesNeedNoConvention(t *testing.T) {
	spec, text := define(t, files{"t.jsonl": `{"weight": 1.234, "tags": ["a", "b"], "share": "1,5"}` + "\n"}.save(t), Options{})
	if actual := formatTypes(spec); actual != "[decimal list decimal]" {
		t.Errorf("actual %s in\n%s", actual, text)
	}
}

func TestAWorkbookGoesByItsCellFormats(t *testing.T) {
	book := excelize.NewFile()
	err := errors.Join(
		book.SetSheetRow("Sheet1", "A1", &[]string{"Export of today"}),
		book.SetSheetRow("Sheet1", "A3", &[]string{"Branch", "Sold", "At", "Took", "Weight"}),
		book.SetSheetRow("Sheet1", "A4", &[]float64{501, 45293, 45293.5, 1.5, 1.234}))
	for cell, code := range map[string]string{"A4": "00000", "B4": "dd/mm/yy", "C4": "dd/mm/yy hh:mm", "D4": "[h]:mm"} {
		style, styleErr := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		err = errors.Join(err, styleErr, book.SetCellStyle("Sheet1", cell, cell, style))
	}
	path := filepath.Join(t.TempDir(), "sold.xlsx")
	if err := errors.Join(err, book.SaveAs(path)); err != nil {
		t.Fatal(err)
	}
	if spec, text := define(t, path, Options{}); formatTypes(spec) != "[text date timestamp interval decimal]" {
		t.Errorf("actual\n%s", text)
	}
}

func formatTypes(spec pipeline.Spec) string {
	return fmt.Sprint(mapSlice(spec.Tables[0].Columns, func(c pipeline.Column) pipeline.Type { return c.Type }))
}

func TestColumnsThatDisagreeKeepTheirOwnConventions(t *testing.T) {
	spec, text := define(t, files{"t.csv": "a;b;c\n1.5;1,5;1,234\n1,234;1.234;1\n"}.save(t), Options{})
	table := spec.Tables[0]
	if formatTypes(spec) != "[decimal decimal text]" || table.Layouts[0].Decimal != "" {
		t.Errorf("actual\n%s", text)
	}
}

func TestAnyMixOfValuesLoads(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	families := []string{
		`-?[0-9]{1,3}([., ][0-9]{1,3}){0,2}`, `[$€(]?[1-9][0-9]{0,20}([.,]0)?`, `[1-9][.,]?[0-9]{0,3}e-?[0-9]`, `[1-3]|[1-3]\.0|[1-3],000|NA`,
		`[12]?[1-3]/1?[1-3]/24( 9:30Z?| 9 pm)?`, `[YNTF01]|true|-`, `[0-9]{1,2}:[0-6]0:00`,
	}
	rapid.Check(t, func(r *rapid.T) {
		made := files{"things.tsv": "id\tweight\tsize", "uses.tsv": "thing_id\tday\tsize"}
		for _, name := range []string{"things.tsv", "uses.tsv"} {
			columns := rapid.SliceOfN(rapid.SampledFrom(families), 3, 3).Draw(r, "columns")
			for range rapid.IntRange(1, 4).Draw(r, "rows") {
				made[name] += "\n" + strings.Join(mapSlice(columns, func(pattern string) string { return rapid.StringMatching(pattern).Draw(r, "cell") }), "\t")
			}
		}
		define(t, made.save(t), Options{})
	})
}
