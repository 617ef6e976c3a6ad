package load_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

var sequenceCount = flag.Int("sequences", len(tableShapes), "number of random sequences to compare with the model")

// runSeeds runs check in a subtest for each of count seeds, so that -run selects one.
func runSeeds(t *testing.T, count int, check func(d driver, seed int)) {
	shared := newDriver(t)
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { check(driver{shared.Store, t}, seed) })
	}
}

func TestAgreesWithModel(t *testing.T) {
	runSeeds(t, *sequenceCount, func(d driver, seed int) {
		g := newGenerator(seed, tableShapes)
		q := &sequence{simulation: newSimulation(d, g.rules, fmt.Sprint("seed", seed)), g: g}
		if g.rules.mode == "replace" {
			q.runReplacements()
		} else {
			q.runDeliveries()
		}
	})
}

// sequence draws the actions of a simulation.
type sequence struct {
	*simulation
	g *generator
	// sent has every file that was written.
	sent []inputFile
}

func (q *sequence) runDeliveries() {
	q.sendNight()
	q.loadInbox(false)
	for range 9 {
		for range q.g.IntN(4) {
			pick(q.g, q.sendNight, q.sendNight, q.sendNight, q.sendPart, q.sendPart, q.sendDelta, q.sendParent, q.sendCorrection, q.sendBadFile, q.sendHalfFile,
				q.resendFile, q.moveOrDeleteFile, q.moveOrDeleteFile)()
		}
		q.maybeChangeRules()
		isEmptied := q.g.isOneIn(25)
		if isEmptied {
			q.emptyTable("TRUNCATE t")
		}
		q.loadInbox(isEmptied || q.g.isOneIn(10))
		if q.g.isOneIn(4) {
			q.editRandomRow()
		}
		if q.g.isOneIn(3) {
			q.reviewRandomDelivery()
		}
	}
}

func (q *sequence) runReplacements() {
	for range 10 {
		for range q.g.IntN(3) {
			pick(q.g, q.sendPart, q.sendPart, q.sendPart, q.sendPart, q.sendBadFile, q.sendCopy, q.deleteRandomFile)()
		}
		if len(q.inbox) == 0 {
			q.sendPart()
		}
		q.maybeChangeRules()
		switch {
		case !q.replaceTable(q.g.isOneIn(6)):
			q.sendNight()
		case q.g.isOneIn(8):
			q.emptyTable(pick(q.g, "TRUNCATE t", "DELETE FROM t", "DROP TABLE t CASCADE"))
		case q.g.isOneIn(3):
			q.editRandomRow()
		}
	}
}

func (q *sequence) maybeChangeRules() {
	if q.g.isOneIn(8) {
		q.changeRules(q.table.hasNote || q.g.isOneIn(2), 1+q.g.IntN(2))
	}
}

// sendCopy sends earlier content under any name.
func (q *sequence) sendCopy() {
	if file := q.buildRandomFile(); len(q.sent) > 0 {
		file.records = pick(q.g, q.sent...).records
		q.sendFile(file)
	}
}

func (q *sequence) deleteRandomFile() {
	if len(q.inbox) > 0 {
		q.deleteFile(pick(q.g, q.listPaths()...))
	}
}

// sendHalfFile sends the first few records of a file, which the limits hold if they are of a long list.
func (q *sequence) sendHalfFile() {
	file := q.buildRandomFile()
	file.records = file.records[:len(file.records)-min(q.g.stableCount*3/4, len(file.records)-1)]
	q.sendFile(file)
}

func (q *sequence) sendFile(file inputFile) {
	q.sent = append(q.sent, file)
	q.writeFile(file)
}

// pickListDay returns an even day. Deltas have the odd ones.
func (q *sequence) pickListDay() int { return 2 + 2*q.g.IntN(6) }

func (q *sequence) sendNight() {
	sender, day := pick(q.g, q.g.senders...), q.pickListDay()
	for _, part := range q.g.listParts(sender) {
		q.sendFile(q.g.buildFile(sender, part, day))
	}
}

func (q *sequence) buildRandomFile() inputFile {
	sender := pick(q.g, q.g.senders...)
	return q.g.buildFile(sender, pick(q.g, q.g.listParts(sender)...), q.pickListDay())
}

func (q *sequence) sendPart() { q.sendFile(q.buildRandomFile()) }

func (q *sequence) sendDelta() {
	if sender := pick(q.g, q.g.senders...); q.table.completeFor != "" && q.g.namings[sender] == dated {
		q.sendFile(q.g.buildFile(sender, deltaPart, q.pickListDay()+1))
	}
}

func (q *sequence) sendParent() {
	if q.table.hasParent {
		q.sendFile(q.g.buildParentFile(q.pickListDay()))
	}
}

// sendCorrection sends other content for an earlier file, under its name or with a suffix. An undated append file grows.
func (q *sequence) sendCorrection() {
	file := pick(q.g, q.sent...)
	if file.table != "t" {
		return
	}
	q.g.serial++
	records := q.g.buildRecords(file)
	switch {
	case q.table.mode == "append" && file.day == 0:
		records = slices.Concat(file.records, records)
	case file.day != 0 && q.g.isOneIn(2):
		file.path = strings.TrimSuffix(file.path, ".csv") + "-corrected.csv"
	case q.g.namings[file.sender] == numbered:
		return
	}
	file.records, file.serial = records, q.g.serial
	q.sendFile(file)
}

// sendBadFile sends a file that is unreadable or has only rejected rows.
func (q *sequence) sendBadFile() {
	file := q.buildRandomFile()
	file.records = slices.DeleteFunc(file.records, func(row record) bool { return row.action != "" })
	for i := range file.records {
		file.records[i].quantity = 0
	}
	if q.g.isOneIn(2) {
		file.records = nil
	}
	q.sendFile(file)
}

func (q *sequence) resendFile() {
	if file := pick(q.g, q.sent...); len(file.records) > 0 && (file.day != 0 || q.g.namings[file.sender] == overwritten) && q.table.key != "" {
		q.g.serial++
		file.serial = q.g.serial
		q.writeFile(file)
	}
}

func (q *sequence) moveOrDeleteFile() {
	if len(q.inbox) == 0 {
		return
	}
	path := pick(q.g, q.listPaths()...)
	isSeen := slices.ContainsFunc(q.tables, func(table *modelTable) bool { return table.lastSeen[path].serial == q.inbox[path].serial })
	if isSeen && q.g.isOneIn(2) {
		q.archiveFile(path)
	} else {
		q.deleteFile(path)
	}
}

func (q *sequence) editRandomRow() {
	table := pick(q.g, q.tables...)
	if table.key == "" {
		return
	}
	state, orphans := table.computeState()
	rows := state.rows
	edit := handEdit{shop: "x", sku: pick(q.g, "a3", "a4", "a8")}
	if table.name == "p" {
		edit.sku = pick(q.g, "p1", "p2", "p3")
	} else if keys := slices.Sorted(maps.Keys(rows)); len(keys) > 0 && !q.g.isOneIn(4) {
		edit = handEdit{record: rows[pick(q.g, keys...)].record, isDeletion: len(keys) > 1 && q.g.isOneIn(3)}
	}
	if row, exists := rows[table.getKey(edit.record)]; exists {
		edit.record = row.record
	}
	edit.quantity = 70 + q.runCount
	if _, isOrphan := orphans[table.getKey(edit.record)]; !isOrphan {
		q.editRow(table, edit)
	}
}

// reviewRandomDelivery reverts a loaded or held delivery, or accepts one that can load.
func (q *sequence) reviewRandomDelivery() {
	table := pick(q.g, q.tables...)
	// Whether a list that returns counts as later than a row inserted by hand is not specified.
	if len(table.deliveries) == 0 || table.hasInsertedListRow() {
		return
	}
	d := pick(q.g, table.deliveries...)
	if index := slices.IndexFunc(table.deliveries, func(d *modelDelivery) bool { return d.isReverted }); index >= 0 && q.g.isOneIn(2) {
		d = table.deliveries[index]
	}
	switch status := table.getStatus(d); {
	case status == "loaded" || status == "held" && q.g.isOneIn(2):
		q.reviewDelivery(d, true)
	case status != "superseded" && !table.hasTooManyRejects(d):
		q.reviewDelivery(d, false)
	}
}
