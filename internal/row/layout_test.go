package row_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestColumnAndLayoutSettings(t *testing.T) {
	const notDate = "! is not a date"
	for _, c := range []struct {
		column, layout string
		isTyped        bool
		// expected has, by cell, its canonical text or "! " and its problem.
		expected map[string]string
	}{
		{column: "type: decimal, format: percent", expected: map[string]string{"8%": "0.08", "12,5 %": "0.125", "%-3": "-0.03", "８％": "0.08",
			"8": "! is not a percentage such as 8%", "%": "! is not a percentage such as 8%", "8%%": "! is not a number"}},
		{column: "type: decimal, format: percent", isTyped: true, expected: map[string]string{"0.08": "0.08"}},
		{column: "type: decimal", expected: map[string]string{"－１，２３４．５": "-1234.5", "2²": "! is not a number",
			"8%": "! is not a number (for a percentage, give the column `format: percent`)"}},
		{column: "type: text", expected: map[string]string{"１２": "１２"}},
		{column: "type: integer, strip: [pc, pcs, EUR], map: {None: 0, '?': ''}, default: 1", expected: map[string]string{"12 PCS": "12", "eur3": "3", "none": "0", "": "1", "?": "1",
			"pcs": "! is not a whole number", "3 kg": "! is not a whole number"}},
		{column: "type: text, strip: m, map: {a: b, b: a, Größe: size}", expected: map[string]string{"A": "b", "b": "a", "GRÖßE": "size", "5m": "5", "medium": "medium"}},
		{column: "type: decimal, map: {half: 0.500}, default: 1.250", layout: "decimal: comma", expected: map[string]string{"half": "0.5", "": "1.25", "1.250": "1250"}},
		{column: "type: integer, strip: pcs, default: 1", layout: "columns: {v: {strip: Stk}}", expected: map[string]string{"2 Stk": "2", "": "1", "2 pcs": "! is not a whole number"}},
		{column: "type: date", layout: "columns: {v: {format: YYYYMMDD}}", expected: map[string]string{"20260301": "2026-03-01"}},
		{column: "type: date", expected: map[string]string{"２０２６/０３/０１": "2026-03-01", "3 x 2026": notDate, "3. März 2026": "! has a month name that is not English (set the layout's language)"}},
		{column: "type: date", layout: "language: de", expected: map[string]string{"3. März 2026": "2026-03-03", "Mo., 05. Okt. 2026": "2026-10-05", "1-MRZ-26": "2026-03-01",
			"1 Oct 2026": "2026-10-01", "1 ottobre 2026": notDate}},
		{column: "type: date", layout: "language: fr", expected: map[string]string{"1er août 2026": "2026-08-01", "mardi 3 févr. 2026": "2026-02-03", "3 jui 2026": notDate}},
		{column: "type: date", layout: "language: es", expected: map[string]string{"mar, 7 de abril de 2026": "2026-04-07", "mar 3, 2026": "2026-03-03", "3/dic/2026": "2026-12-03"}},
		{column: "type: date, format: MMM YYYY", layout: "language: pl", expected: map[string]string{"październik 2026": "2026-10-01", "Lis 2026": "2026-11-01"}},
		{column: "type: timestamptz", layout: "timezone: Europe/Berlin", expected: map[string]string{
			"2026-01-15 12:00": "2026-01-15 11:00:00Z", "2026-07-15": "2026-07-14 22:00:00Z", "2026-07-15T12:00Z": "2026-07-15 12:00:00Z",
			"2026-03-29 01:59:59": "2026-03-29 00:59:59Z", "2026-03-29 03:00": "2026-03-29 01:00:00Z", "2026-10-25 03:00": "2026-10-25 02:00:00Z",
			"2026-03-29 02:00": "! does not exist in the layout's timezone, as the clocks go forward then",
			"2026-10-25 02:30": "! occurs twice in the layout's timezone, as the clocks go back then; it needs an offset such as +01:00"}},
		{column: "type: timestamptz, format: unix", layout: "timezone: Asia/Tokyo", expected: map[string]string{"86400": "1970-01-02 00:00:00Z"}},
		{column: "type: timestamp", layout: "timezone: Asia/Tokyo", expected: map[string]string{"2026-01-15 12:00": "2026-01-15 12:00:00"}},
	} {
		spec, err := pipeline.Parse("p.yaml", []byte("name: p\ntables: {t: {columns: {v: {"+c.column+"}}, layouts: {a: {"+c.layout+"}}}}"), nil)
		if err != nil {
			t.Fatal(err)
		}
		decoder, err := row.NewDecoder(&spec.Tables[0], "a", row.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		actual := map[string]string{}
		for text := range c.expected {
			if _, verdict := decoder.Decode(nil, []source.Cell{{Text: []byte(text), Typed: c.isTyped}}, 1); verdict == row.Valid {
				actual[text], _ = decoder.Text("v")
			} else {
				actual[text] = "! " + decoder.Faults()[0].Rule
			}
		}
		if diff := cmp.Diff(c.expected, actual); diff != "" {
			t.Errorf("column {%s}, layout {%s} (-expected +actual):\n%s", c.column, c.layout, diff)
		}
	}
}
