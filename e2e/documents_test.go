package e2e

import (
	"slices"
	"testing"

	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

// writeDocumentInbox writes two rows in each of four formats. The second row has qty.
func (env *testEnv) writeDocumentInbox(qty string) {
	env.writeFile("inbox/a.json", `{"items": [{"sku": "J1", "site": "x", "qty": 1}, {"sku": "J2", "site": "x", "qty": "`+qty+`"}]}`)
	env.writeFile("inbox/b.xml", "<feed>\n<item sku='X1' site='x' qty='1'/>\n\n<item sku='X2' site='x'><qty>"+qty+"</qty></item></feed>")
	env.writeFile("inbox/c.xls", "<table><td>sku<td>site<td>qty<tr><td>H1<td>x<td>1<tr><td>H2<td>x<td>"+qty+"</table>")
	env.writeFile("inbox/d.XLS", sourcetest.BuildXLS(sourcetest.BuildLabelRow(1, "sku", "site", "qty")+
		sourcetest.BuildLabelRow(2, "B1", "x", "1")+sourcetest.BuildLabelRow(5, "B2", "x", qty)))
}

func TestRejectsOfDocumentsAndXLSAreExportedAndReplayed(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeDocumentInbox("many")
	env.runPipeline(env.writeFile("p.yaml", "name: stock\ntables: {stock: {key: sku, columns: {sku: text, site: text, qty: integer}}}"), "inbox", "--force")

	// The fixes come back as a legacy workbook.
	sheet := env.parseCSV(env.mustRunCommand("rejects", "stock", "--csv", "--schema", env.schema))
	cells := sourcetest.BuildLabelRow(1, sheet[0]...)
	for i, row := range sheet[1:] {
		row[slices.Index(sheet[0], "qty")] = row[slices.Index(sheet[0], "_line")]
		cells += sourcetest.BuildLabelRow(i+2, row...)
	}
	env.mustRunCommand("rejects", "stock", "--replay", env.writeFile("fix.xls", sourcetest.BuildXLS(cells)), "--schema", env.schema)
	env.assertQueryResult("SELECT sku, qty FROM stock WHERE sku LIKE '_2' ORDER BY 1", "B2|5 H2|3 J2|2 X2|4")
}

func TestInitDraftsDocumentsAndXLS(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeDocumentInbox("2")
	env.runPipeline(env.writeFile("p.yaml", env.mustRunCommand("init", "inbox")), "inbox")
	env.assertQueryResult("SELECT count(*), sum(qty) FROM inbox", "8|12")
}
