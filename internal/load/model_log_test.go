package load_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	deltaPart = "delta"
	// firstRunDate is the date of run 0. Days are numbered from 1, so an undated file follows every dated one.
	firstRunDate = 1000
)

// inputFile is one content of a file. One without records is unreadable.
type inputFile struct {
	table, sender, path string
	// part names the share of its sender's keys that the file has, or is deltaPart.
	part string
	// day is the date in its name, or 0.
	day     int
	records []record
	// serial is unique to each write, as a modification time is.
	serial int
}

func (f inputFile) formatText() string {
	text := "shop,sku,parent,quantity,note,action\n"
	if len(f.records) == 0 {
		return fmt.Sprintf("%s\"unterminated %d", text, f.serial)
	}
	var lines strings.Builder
	for _, row := range f.records {
		fmt.Fprintf(&lines, "%s,%s\n", row, row.action)
	}
	return text + lines.String()
}

func (f inputFile) hasSameBytes(other inputFile) bool {
	return slices.Equal(f.records, other.records) && (len(f.records) > 0 || f.serial == other.serial)
}

func (f inputFile) getSortName() string { return strings.TrimSuffix(f.path, ".csv") }

type modelDelivery struct {
	inputFile
	// run received it, and loadedIn last loaded it.
	run, loadedIn, date            int
	isHeld, isReverted, isAccepted bool
	// isOutdated means that it was held when a later list, or later bytes at its location, loaded.
	isOutdated bool
	// resent is the loaded delivery whose bytes have returned to the location of this held one.
	resent *modelDelivery
	// inboxParts are the sender's parts among the inputs of the run that received an undated file.
	inboxParts []string
	// skippedCount is the length of the earlier version of an append file that has grown.
	skippedCount int
}

// handEdit is the latest edit of one key.
type handEdit struct {
	record
	isDeletion, isInsertion bool
	// base is the key's newest delivery at the time of the edit, and nextRun the run after it.
	base    *modelDelivery
	nextRun int
}

// modelTable is the log of one table.
type modelTable struct {
	modelRules
	name       string
	parent     *modelTable
	deliveries []*modelDelivery
	// lastSeen has the file last seen at each path, and deliveryAt its delivery.
	lastSeen   map[string]inputFile
	deliveryAt map[string]*modelDelivery
	// edits are in effect, and overwrittenEdits were ended by a delivery.
	edits            map[string]handEdit
	overwrittenEdits map[string]handEdit
	// everEdited has the keys whose old versions may hold edited values.
	everEdited map[string]bool
}

func newModelTable(name string, rules modelRules) *modelTable {
	return &modelTable{modelRules: rules, name: name, lastSeen: map[string]inputFile{}, deliveryAt: map[string]*modelDelivery{},
		edits: map[string]handEdit{}, overwrittenEdits: map[string]handEdit{}, everEdited: map[string]bool{}}
}

func (t *modelTable) getStatus(d *modelDelivery) string {
	isCorrection := func(later *modelDelivery) bool { return !later.isHeld && !later.isReverted && t.isCorrection(later, d) }
	switch {
	case d.isReverted:
		return "reverted"
	case d.isHeld && !d.isOutdated:
		return "held"
	case d.isHeld || slices.ContainsFunc(t.deliveries, isCorrection):
		return "superseded"
	}
	return "loaded"
}

// isCorrection reports whether d supersedes original. Lists of one part always share most of their keys.
func (t *modelTable) isCorrection(d, original *modelDelivery) bool {
	return t.mode != "replace" && d.day != 0 && d.day == original.day && compareOrder(d, original) > 0 &&
		(d.path == original.path || t.isList(d) && d.sender == original.sender && d.part == original.part)
}

func (t *modelTable) listLoaded() []*modelDelivery {
	loaded := slices.DeleteFunc(slices.Clone(t.deliveries), func(d *modelDelivery) bool { return t.getStatus(d) != "loaded" })
	slices.SortFunc(loaded, compareOrder)
	return loaded
}

func (t *modelTable) hasHeld() bool {
	return slices.ContainsFunc(t.deliveries, func(d *modelDelivery) bool { return d.isHeld })
}

// findKnown returns the delivery of an earlier run that file repeats, or nil.
func (t *modelTable) findKnown(file inputFile, run int, inbox map[string]inputFile) *modelDelivery {
	if seen, exists := t.lastSeen[file.path]; exists && seen.hasSameBytes(file) {
		return t.deliveryAt[file.path]
	}
	for _, d := range slices.Backward(t.deliveries) {
		if d.run < run && t.key != "" && file.day != 0 && d.sender == file.sender && d.day == file.day && d.hasSameBytes(file) {
			return d
		}
	}
	for path, seen := range t.lastSeen {
		if seen.serial == file.serial && inbox[path].serial != seen.serial {
			return t.deliveryAt[path]
		}
	}
	return nil
}

// receiveFiles adds the new files of an upsert or append table to its log, and returns how many files were known.
func (t *modelTable) receiveFiles(run int, inbox map[string]inputFile) (knownCount int) {
	files, deliveryAt := t.listFiles(inbox), map[string]*modelDelivery{}
	for _, file := range files {
		if deliveryAt[file.path] = t.findKnown(file, run, inbox); deliveryAt[file.path] != nil {
			t.noteResend(file, deliveryAt[file.path])
			knownCount++
			continue
		}
		d := &modelDelivery{inputFile: file, run: run, date: file.day, isHeld: true}
		if file.day == 0 {
			d.date = firstRunDate + run
			for _, other := range files {
				if other.sender == file.sender {
					d.inboxParts = append(d.inboxParts, other.part)
				}
			}
		}
		t.deliveries, deliveryAt[file.path] = append(t.deliveries, d), d
	}
	for _, file := range files {
		t.lastSeen[file.path], t.deliveryAt[file.path] = file, deliveryAt[file.path]
	}
	return knownCount
}

// noteResend ends the holds at the location of a dated file that has the bytes of a loaded delivery again.
func (t *modelTable) noteResend(file inputFile, known *modelDelivery) {
	for _, d := range t.deliveries {
		if file.day != 0 && d.path == file.path && t.deliveryAt[file.path] != known && t.getStatus(d) == "held" && t.getStatus(known) == "loaded" {
			d.resent, d.isOutdated = known, true
		}
	}
}

func (t *modelTable) listFiles(inbox map[string]inputFile) []inputFile {
	files := slices.DeleteFunc(slices.Collect(maps.Values(inbox)), func(file inputFile) bool { return file.table != t.name })
	slices.SortFunc(files, func(a, b inputFile) int { return strings.Compare(a.getSortName(), b.getSortName()) })
	return files
}

// judgeDeliveries loads each held delivery for which there is no cause to hold it.
func (t *modelTable) judgeDeliveries() {
	ordered := slices.SortedFunc(slices.Values(t.deliveries), compareOrder)
	var candidates []*modelDelivery
	for _, d := range ordered {
		if t.getStatus(d) == "held" && !t.hasTooManyRejects(d) {
			d.isHeld, candidates = false, append(candidates, d)
		}
	}
	hasCause := func(d *modelDelivery) bool {
		return t.getStatus(d) == "loaded" && !d.isAccepted && (t.isOverwritten(d) || t.isLossyCorrection(d) || t.hasTooManyRemovals(d))
	}
	for i := slices.IndexFunc(candidates, hasCause); i >= 0; i = slices.IndexFunc(candidates, hasCause) {
		candidates[i].isHeld = true
	}
	for _, d := range t.listLoaded() {
		t.isOverwritten(d)
	}
	for _, d := range ordered {
		d.isOutdated = d.isHeld && (d.resent != nil && !d.resent.isReverted || t.isOutdated(d))
	}
}

// isOutdated reports whether later bytes at a held delivery's location, or later lists for all its groups, have loaded.
func (t *modelTable) isOutdated(held *modelDelivery) bool {
	loaded, laterGroups := t.listLoaded(), map[string]bool{}
	for _, later := range loaded {
		if compareOrder(later, held) < 0 {
			continue
		}
		if later.path == held.path {
			return true
		}
		isOtherPart := later.part != held.part && (later.date == held.date || held.day == 0 && len(t.listBlockedGroups(held, loaded)) > 0)
		// An unreadable file under a new name may be a part of any list of its run, or another sender's unless senders are declared.
		isUnknown := len(held.records) == 0 && held.day == 0 && (later.date == held.date || !t.hasSenders)
		if t.isList(held) && t.isList(later) && later.sender == held.sender && !isOtherPart && !isUnknown {
			maps.Copy(laterGroups, t.listGroups(later))
		}
	}
	for group := range t.listBlockedGroups(held, loaded) {
		if !laterGroups[group] {
			return false
		}
	}
	return len(laterGroups) > 0
}

func (t *modelTable) hasTooManyRejects(d *modelDelivery) bool {
	rejectedCount := countFunc(d.records, t.isRejected)
	return rejectedCount == len(d.records) || rejectedCount > 10 && 20*rejectedCount > len(d.records)
}

// isOverwritten reports whether an undated append file was written anew. If it has only grown, it sets skippedCount.
func (t *modelTable) isOverwritten(d *modelDelivery) bool {
	for _, earlier := range slices.Backward(t.listLoaded()) {
		if t.mode == "append" && d.day == 0 && earlier.path == d.path && earlier.run < d.run {
			hasGrown := strings.HasPrefix(d.formatText(), earlier.formatText())
			if t.wasMoved(earlier) {
				// It overwrites nothing, but may repeat the rows of the file that was moved.
				return hasGrown
			} else if !hasGrown {
				return true
			}
			d.skippedCount = len(earlier.records)
			break
		}
	}
	return false
}

func (t *modelTable) wasMoved(d *modelDelivery) bool {
	for path, known := range t.deliveryAt {
		if known == d && path != d.path {
			return true
		}
	}
	return false
}

// isLossyCorrection applies limits.removed to the keys of the delivery that d would supersede.
func (t *modelTable) isLossyCorrection(d *modelDelivery) bool {
	d.isHeld = true
	defer func() { d.isHeld = false }()
	return slices.ContainsFunc(t.listLoaded(), func(original *modelDelivery) bool {
		if !t.isCorrection(d, original) {
			return false
		}
		if t.key == "" {
			return exceedsRemovalLimit(len(original.records)-len(d.records), len(original.records))
		}
		keys, originalKeys := t.listKeys(d.inputFile), slices.Collect(maps.Keys(t.listKeys(original.inputFile)))
		return exceedsRemovalLimit(countFunc(originalKeys, func(key string) bool { return !keys[key] }), len(originalKeys))
	})
}

func exceedsRemovalLimit(removedCount, totalCount int) bool {
	return removedCount > 10 && 2*removedCount > totalCount
}

// hasTooManyRemovals applies limits.removed to the table as it stood just before d.
func (t *modelTable) hasTooManyRemovals(d *modelDelivery) bool {
	loaded := t.listLoaded()
	earlier := slices.DeleteFunc(slices.Clone(loaded), func(other *modelDelivery) bool { return compareOrder(other, d) >= 0 })
	isMissing, liveCounts, missingCounts := t.buildMissingFilter(d, loaded), map[string]int{}, map[string]int{}
	for _, row := range t.applyDeliveries(earlier, func(record) bool { return true }).rows {
		if group := t.getGroup(row.record); row.removedAt == 0 {
			if liveCounts[group]++; isMissing(row.record) {
				missingCounts[group]++
			}
		}
	}
	for group, count := range missingCounts {
		if exceedsRemovalLimit(count, liveCounts[group]) {
			return true
		}
	}
	return false
}

// replaceFiles makes the inbox's files the deliveries of a replace table. It reports whether they are all valid.
func (t *modelTable) replaceFiles(inbox map[string]inputFile) bool {
	t.deliveries, t.edits = nil, map[string]handEdit{}
	for _, file := range t.listFiles(inbox) {
		isCopy := slices.ContainsFunc(t.deliveries, func(other *modelDelivery) bool { return other.hasSameBytes(file) })
		if t.key != "" || !isCopy {
			t.deliveries = append(t.deliveries, &modelDelivery{inputFile: file, date: firstRunDate})
		}
	}
	return !slices.ContainsFunc(t.deliveries, t.hasTooManyRejects)
}

// listNewestRows returns the newest row of each key, whether or not it has a parent.
func (t *modelTable) listNewestRows() tableState {
	return t.applyDeliveries(t.listLoaded(), func(record) bool { return true })
}

// updateEdits ends each hand edit whose key's newest delivery is among added, or has no delivery any more.
func (t *modelTable) updateEdits(added []*modelDelivery) {
	rows := t.listNewestRows().rows
	for key, edit := range t.edits {
		row, exists := rows[key]
		if slices.Contains(added, row.newest) {
			t.overwrittenEdits[key] = edit
			delete(t.edits, key)
		} else if !exists && !edit.isInsertion && !edit.isDeletion {
			delete(t.edits, key)
		}
	}
}

// hasUnspecifiedEdit reports whether the delivery that overwrote a hand edit no longer has its key.
// The edit then returns only if an old version still holds it, which is not specified.
func (t *modelTable) hasUnspecifiedEdit() bool {
	rows := t.listNewestRows().rows
	for key, edit := range t.overwrittenEdits {
		if newest := rows[key].newest; newest == nil || newest.loadedIn < edit.nextRun || newest == edit.base {
			return true
		}
	}
	return false
}

// hasInsertedListRow reports whether a table of full lists has a row that was inserted by hand.
func (t *modelTable) hasInsertedListRow() bool {
	return t.completeFor != "" && slices.ContainsFunc(slices.Collect(maps.Values(t.edits)), func(edit handEdit) bool { return edit.isInsertion })
}

// overwriteEdits is what --full does: it keeps only the edits of keys that no delivery has.
func (t *modelTable) overwriteEdits() {
	for key := range t.listNewestRows().rows {
		delete(t.edits, key)
	}
}

func countFunc[Element any](elements []Element, matches func(Element) bool) (count int) {
	for _, element := range elements {
		if matches(element) {
			count++
		}
	}
	return count
}
