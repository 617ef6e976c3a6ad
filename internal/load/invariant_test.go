package load_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// These tests compare two schemas with each other, so that they do not depend on the model. Each run is also checked against it.

// loggedShapes are the tables that accumulate deliveries.
var loggedShapes = slices.DeleteFunc(slices.Clone(tableShapes), func(rules modelRules) bool { return rules.mode == "replace" })

// runInvariantSeeds checks a share of the sequences, since each has several schemas.
func runInvariantSeeds(t *testing.T, check func(g *generator, start func(name string) *simulation)) {
	runSeeds(t, max(*sequenceCount/3, 1), func(d driver, index int) {
		// The stride and the offset spread a few seeds over all shapes.
		seed := 4*index + len(t.Name())
		g := newGenerator(seed, loggedShapes)
		check(g, func(name string) *simulation { return newSimulation(d, g.rules, fmt.Sprint(name, seed)) })
	})
}

// buildNights returns the files of some consecutive days. A dated sender of lists sends deltas on odd days.
func (g *generator) buildNights(count int) (nights [][]inputFile) {
	for day := 2; day < 2+count; day++ {
		var files []inputFile
		if g.rules.hasParent && g.isOneIn(2) {
			files = append(files, g.buildParentFile(day))
		}
		for _, sender := range g.senders {
			parts := g.listParts(sender)
			if day%2 == 1 && g.rules.completeFor != "" && g.namings[sender] == dated {
				parts = []string{deltaPart}
			}
			for _, part := range parts {
				files = append(files, g.buildFile(sender, part, day))
			}
		}
		nights = append(nights, files)
	}
	return nights
}

func (s *simulation) loadBatches(batches [][]inputFile) {
	s.t.Helper()
	for _, files := range batches {
		for _, file := range files {
			s.writeFile(file)
		}
		s.loadInbox(false)
	}
}

// takeSnapshot returns the rows of every table, orphan table and history, and the open rejects.
func (s *simulation) takeSnapshot() (lines []string) {
	add := func(relation string, rows []string) {
		for _, row := range rows {
			lines = append(lines, relation+": "+row)
		}
	}
	for _, table := range s.tables {
		if add(table.name, s.queryRows(table.name)); table.key != "" && table.hasHistory {
			add(table.name+"_history", s.queryHistory(table.name))
		}
	}
	if s.table.hasParent {
		add("t_orphans", s.queryRows("t_orphans"))
	}
	add("open rejects", s.queryColumn(s.schema, "SELECT DISTINCT raw FROM waybill.rejects WHERE schema_name = current_schema AND closed_at IS NULL"))
	return lines
}

func TestArrivalOrderOfDatedFilesDoesNotMatter(t *testing.T) {
	runInvariantSeeds(t, func(g *generator, start func(string) *simulation) {
		clear(g.namings)
		nights := g.buildNights(5)
		nightly, backlog, shuffled := start("nightly"), start("backlog"), start("shuffled")
		nightly.loadBatches(nights)
		backlog.loadBatches([][]inputFile{slices.Concat(nights...)})
		backlog.assertRows("a backlog, compared with nightly runs,", nightly.takeSnapshot(), backlog.takeSnapshot())

		// Files of one date keep their order, which decides between them.
		batches := make([][]inputFile, 5)
		for _, files := range nights {
			indexes := make([]int, len(files))
			for i := range indexes {
				indexes[i] = g.IntN(len(batches))
			}
			slices.Sort(indexes)
			for i, file := range files {
				batches[indexes[i]] = append(batches[indexes[i]], file)
			}
		}
		shuffled.loadBatches(slices.DeleteFunc(batches, func(files []inputFile) bool { return len(files) == 0 }))
		shuffled.assertRows("shuffled arrivals, compared with nightly runs,", nightly.takeSnapshot(), shuffled.takeSnapshot())
	})
}

func TestRevertEqualsNeverDeliveredAndAcceptUndoesIt(t *testing.T) {
	runInvariantSeeds(t, func(g *generator, start func(string) *simulation) {
		// A list that lacks a long part would be held, while a revert is not limited.
		if g.rules.completeFor != "" && len(g.parts) > 1 {
			g.stableCount = 0
		}
		if g.rules.mode == "append" {
			clear(g.namings)
		}
		nights := g.buildNights(4)
		reverted, control := start("reverted"), start("control")
		reverted.loadBatches(nights)
		original := reverted.takeSnapshot()
		table := cmp.Or(pick(g, reverted.table, reverted.table.parent), reverted.table)
		if len(table.deliveries) == 0 {
			table = reverted.table
		}
		d := pick(g, table.deliveries...)
		if d.run == 0 && len(nights[0]) == 1 {
			d = table.deliveries[len(table.deliveries)-1]
		}
		nights[d.run] = slices.DeleteFunc(nights[d.run], func(file inputFile) bool { return file.serial == d.serial })
		control.loadBatches(nights)

		reverted.reviewDelivery(d, true)
		reverted.assertRows("a revert, compared with never delivering,", control.takeSnapshot(), reverted.takeSnapshot())
		reverted.reviewDelivery(d, false)
		reverted.assertRows("an accept, compared with the tables before the revert,", original, reverted.takeSnapshot())
	})
}

func TestOrdinaryNightsCauseNoHoldAndAnExtraRunChangesNothing(t *testing.T) {
	runInvariantSeeds(t, func(g *generator, start func(string) *simulation) {
		left, swept, archived := start("left"), start("swept"), start("archived")
		cleanUp := map[*simulation]func(path string){left: func(string) {}, swept: swept.deleteFile, archived: archived.archiveFile}
		for sender, naming := range g.namings {
			// An append file that is overwritten is ambiguous.
			if naming == overwritten && g.rules.mode == "append" {
				g.namings[sender] = numbered
			}
		}
		nights := g.buildNights(3)
		for _, s := range []*simulation{left, swept, archived} {
			for _, files := range nights {
				for _, file := range files {
					s.writeFile(file)
				}
				s.assertEqual("held files", nil, s.loadInbox(false).Held)
				for _, path := range s.listPaths() {
					cleanUp[s](path)
				}
			}
			const rowVersions = "SELECT concat(xmin, ctid) FROM t"
			snapshot, versions := s.takeSnapshot(), s.queryColumn(s.schema, rowVersions)
			run := s.loadInbox(false)
			s.assertEqual("held files", nil, run.Held)
			s.assertEqual("ledger of an extra run", ledger.Counts{Files: len(s.table.listFiles(s.inbox)), FilesSkipped: len(s.table.listFiles(s.inbox))}, run.Tables["t"])
			s.assertRows("an extra run", snapshot, s.takeSnapshot())
			s.assertRows("physical rows", versions, s.queryColumn(s.schema, rowVersions))
			s.assertRows("a cleaned inbox, compared with one that is left,", left.takeSnapshot(), snapshot)
		}
		swept.loadInbox(true)
		swept.assertRows("--full", left.takeSnapshot(), swept.takeSnapshot())
	})
}
