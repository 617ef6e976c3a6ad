package e2e

import (
	"strconv"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestProcurement(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runGenerator(t, "make_procurement.py", ".")
	run := env.runPipeline("procurement", "exports")
	env.assertCounts(run, "order_lines", ledger.Counts{Files: 1, Read: 40113, Inserted: 39827, Orphaned: 286})
	figures := map[string]string{
		"distinct_requisitions":   "count(DISTINCT requisition_number) FROM order_header",
		"order_lines_under_10":    "count(*) FROM order_lines WHERE line_total < 10",
		"sum_line_total":          "sum(line_total) FROM order_lines",
		"sum_line_total_eur":      "sum(line_total_eur) FROM order_details",
		"approvals_with_duration": "count(approval_duration) FROM approval_data",
		"sum_approval_seconds":    "extract(epoch FROM sum(approval_duration))::bigint FROM approval_data",
	}
	for _, expected := range env.parseCSV(env.readFile("expected/summary.csv"))[1:] {
		figure, named := figures[expected[0]]
		if !named {
			figure = "count(*) FROM " + expected[0]
		}
		env.assertQueryResult("SELECT "+figure, expected[1])
	}
	env.assertTableMatchesCSV(env.readTable("old_order_lines"), "expected/old_order_lines.csv", false)
	env.assertQueryResult("SELECT count(*) FROM old_order_lines WHERE strpos(raw_record, po_number) > 0 AND reason <> '' AND first_seen IS NOT NULL", "286")
	env.assertContains(env.mustRunCommand("trace", "procurement", "--schema", env.schema, "8009000001-2"), "orphaned", "not in order_header", "Order_line_list.csv:")
	if _, err := env.executeSQL("INSERT INTO order_lines (po_key, po_number) VALUES ('x-1', 'x')"); err == nil {
		t.Error("order_lines accepted a line without an order, so it has no foreign key")
	}

	env.assertCounts(env.runPipeline("procurement", "late"), "order_lines", ledger.Counts{Adopted: 286})
	env.assertQueryResult("SELECT (SELECT count(*) FROM order_lines), (SELECT count(*) FROM old_order_lines), (SELECT count(*) FROM approval_data)", "40113|0|62141")
}

func TestManuallyInsertedHeaderAdoptsItsLines(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeSamples()
	env.runPipeline("procurement", "samples/procurement")
	orphanGroup := env.queryRows("SELECT po_number, count(*) FROM old_order_lines GROUP BY 1 ORDER BY 1")[0]
	env.queryRows("INSERT INTO order_header (po_number, status) VALUES ('" + orphanGroup[0] + "', 'typed')")

	if adopted := env.runPipeline("procurement", "samples/procurement").Tables["order_lines"].Adopted; strconv.FormatInt(adopted, 10) != orphanGroup[1] {
		t.Errorf("adopted %d lines, expected %s", adopted, orphanGroup[1])
	}
	env.runPipeline("procurement", "samples/procurement", "--full")
	env.assertQueryResult("SELECT count(*) FROM order_details WHERE status = 'typed'", orphanGroup[1])
	env.assertContains(env.mustRunCommand("trace", "procurement", "--schema", env.schema, orphanGroup[0]), "written by hand")
}
