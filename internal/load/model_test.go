package load_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The model computes a table from the list of loaded deliveries, from the start and with maps.
// It has no hashes, staging or incremental state. model_log_test.go decides which deliveries are loaded.

// record is one line of an input file.
type record struct {
	shop, sku, parent string
	quantity          int
	note              string
	// action is "D" for a delta's removal and "S" for a row that the definition skips.
	action string
}

func (r record) String() string {
	return fmt.Sprintf("%s,%s,%s,%d,%s", r.shop, r.sku, r.parent, r.quantity, r.note)
}

// modelRules describe the table t and its optional parent p. A sequence changes only hasNote and minQuantity.
type modelRules struct {
	mode, completeFor string
	// key is "sku", "shop, sku" or empty.
	key string
	// hasSenders means that the shop is a placeholder in the path.
	hasSenders, hasParent, hasHistory, hasNote bool
	minQuantity                                int
}

func (r modelRules) buildDefinition() string {
	columns := fmt.Sprintf("shop: text, sku: text, parent: text, quantity: {type: integer, validate: gte=%d}", r.minQuantity)
	directory, parent, settings := "**/", "", []string{"optional: true", "mode: " + r.mode, "skip: {sku: [skipped]}"}
	if r.hasNote {
		columns += ", note: text"
	}
	if r.hasSenders {
		directory = "{shop}/**/"
	}
	if r.key != "" {
		settings = append(settings, "key: ["+r.key+"]")
	}
	if r.key != "" && !r.hasHistory {
		settings = append(settings, "history: false")
	}
	if r.completeFor != "" {
		settings = append(settings, "complete_for: "+r.completeFor, "layouts: {changes: {files: '**/t_delta*', delta: true, remove_if: {action: [D]}}}")
	}
	if r.hasParent {
		settings = append(settings, "references: {parent: p}")
		parent = "p: {files: '**/p_*', optional: true, key: sku, columns: {" + columns + "}}"
	}
	return fmt.Sprintf(`name: model
tables:
  %s
  t: {files: '%st_*', %s, columns: {%s}}
derived:
  totals: {internal: true, additive_over: t, sql: "SELECT shop, sum(quantity) AS quantity FROM t GROUP BY 1"}`,
		parent, directory, strings.Join(settings, ", "), columns)
}

// getParentRules returns the rules of the table p.
func (r modelRules) getParentRules() modelRules {
	return modelRules{mode: "upsert", key: "sku", hasHistory: true, hasNote: r.hasNote, minQuantity: r.minQuantity}
}

func (r modelRules) getKey(row record) string {
	if r.key == "sku" {
		return row.sku
	}
	return row.shop + "/" + row.sku
}

func (r modelRules) getGroup(row record) string {
	if r.completeFor == "shop" {
		return row.shop
	}
	return ""
}

func (r modelRules) isRejected(row record) bool {
	return row.action == "" && row.quantity < r.minQuantity
}

func (r modelRules) isValid(row record) bool { return row.action == "" && !r.isRejected(row) }

// project drops the values that the definition does not load.
func (r modelRules) project(row record) record {
	if !r.hasNote {
		row.note = ""
	}
	return row
}

// listKeys returns the keys that a file has, those of rejected rows included.
func (r modelRules) listKeys(file inputFile) map[string]bool {
	keys := map[string]bool{}
	for _, row := range file.records {
		if row.action == "" {
			keys[r.getKey(row)] = true
		}
	}
	return keys
}

// modelRow is the current row of a key.
type modelRow struct {
	record
	// removedAt is a date, or 0 for a live row.
	removedAt int
	// newest is the newest delivery that has the key in a valid row, or nil for a row inserted by hand.
	newest *modelDelivery
}

// modelVersion is a row of TABLE_history. validTo is 0 for a current version.
type modelVersion struct {
	record
	validFrom, validTo int
}

// tableState is a keyed table and its history.
type tableState struct {
	rows     map[string]modelRow
	versions map[string][]modelVersion
}

// setRow stores row and updates its key's history at date.
func (s tableState) setRow(key string, row modelRow, date int) {
	s.rows[key] = row
	versions := s.versions[key]
	if last := len(versions) - 1; last >= 0 && versions[last].validFrom == date {
		versions = versions[:last]
	}
	last := len(versions) - 1
	if last >= 0 && versions[last].validTo == 0 {
		versions[last].validTo = date
	}
	switch {
	case row.removedAt != 0:
	case last >= 0 && versions[last].validTo == date && versions[last].record == row.record:
		versions[last].validTo = 0
	default:
		versions = append(versions, modelVersion{record: row.record, validFrom: date})
	}
	s.versions[key] = versions
}

func (s tableState) removeRow(key string, date int) {
	if row, exists := s.rows[key]; exists && row.removedAt == 0 {
		row.removedAt = date
		s.setRow(key, row, date)
	}
}

// applyDeliveries computes a keyed table from deliveries, which are in order. Rows that fail hasParent are not stored.
func (t *modelTable) applyDeliveries(deliveries []*modelDelivery, hasParent func(record) bool) tableState {
	state := tableState{map[string]modelRow{}, map[string][]modelVersion{}}
	for _, d := range deliveries {
		lastValid := map[string]int{}
		for i, row := range d.records {
			if t.isValid(row) {
				lastValid[t.getKey(row)] = i
			}
		}
		for i, row := range d.records {
			if key := t.getKey(row); row.action == "D" {
				state.removeRow(key, d.date)
			} else if t.isValid(row) && lastValid[key] == i && hasParent(row) {
				state.setRow(key, modelRow{record: t.project(row), newest: d}, d.date)
			}
		}
		isMissing := t.buildMissingFilter(d, deliveries)
		for key, row := range state.rows {
			if isMissing(row.record) {
				state.removeRow(key, d.date)
			}
		}
	}
	return state
}

// buildMissingFilter returns whether the list that d completes removes a row. Only a list's last part removes rows.
func (t *modelTable) buildMissingFilter(d *modelDelivery, loaded []*modelDelivery) func(record) bool {
	keys, groups, parts := map[string]bool{}, map[string]bool{}, map[string]*modelDelivery{}
	for _, other := range loaded {
		isSameDate := other.date == d.date && (other.part != d.part || compareOrder(other, d) <= 0)
		if t.isList(d) && t.isList(other) && other.sender == d.sender && (isSameDate || other.date < d.date && slices.Contains(d.inboxParts, other.part)) {
			parts[other.part] = other
		}
	}
	for _, part := range parts {
		if compareOrder(part, d) > 0 {
			return func(record) bool { return false }
		}
		maps.Copy(keys, t.listKeys(part.inputFile))
		if part.date == d.date {
			maps.Copy(groups, t.listGroups(part))
		}
	}
	for _, held := range t.deliveries {
		if t.isBlockingPart(held, d, parts[held.part]) {
			blocked := t.listBlockedGroups(held, loaded)
			maps.DeleteFunc(groups, func(group string, _ bool) bool { return blocked[group] })
		}
	}
	return func(row record) bool { return groups[t.getGroup(row)] && !keys[t.getKey(row)] }
}

// isBlockingPart reports whether held is a part of d's list that did not load. loadedPart is that part's loaded version, if any.
func (t *modelTable) isBlockingPart(held, d, loadedPart *modelDelivery) bool {
	if !held.isHeld || held.isReverted || !t.isList(held) || held.sender != d.sender || held.part == d.part {
		return false
	}
	if d.day != 0 {
		return held.date == d.date && loadedPart == nil
	}
	return held.date <= d.date && slices.Contains(d.inboxParts, held.part) && (loadedPart == nil || compareOrder(loadedPart, held) < 0)
}

// listBlockedGroups returns the groups of a held list and of its predecessor.
func (t *modelTable) listBlockedGroups(held *modelDelivery, loaded []*modelDelivery) map[string]bool {
	groups := t.listGroups(held)
	for _, predecessor := range slices.Backward(loaded) {
		if predecessor.sender == held.sender && predecessor.part == held.part && compareOrder(predecessor, held) < 0 {
			maps.Copy(groups, t.listGroups(predecessor))
			break
		}
	}
	return groups
}

func (t *modelTable) isList(d *modelDelivery) bool { return t.completeFor != "" && d.part != deltaPart }

func (t *modelTable) listGroups(d *modelDelivery) map[string]bool {
	groups := map[string]bool{}
	for _, row := range d.records {
		if row.action == "" {
			groups[t.getGroup(row)] = true
		}
	}
	return groups
}

// compareOrder orders deliveries by date, run and name. The generator's numbers have a fixed width.
func compareOrder(a, b *modelDelivery) int {
	return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(a.run, b.run), cmp.Compare(a.getSortName(), b.getSortName()))
}

// computeState returns a keyed table with its hand edits, and its orphan table.
func (t *modelTable) computeState() (state tableState, orphans map[string]modelRow) {
	parents := map[string]modelRow{}
	if t.parent != nil {
		parents = t.parent.computeRows()
	}
	hasParent := func(row record) bool {
		_, exists := parents[row.parent]
		return exists || row.parent == "" || t.parent == nil
	}
	state = t.applyDeliveries(t.listLoaded(), hasParent)
	// The history has what the senders said, except for the rows that are orphans now.
	newest := t.listNewestRows()
	for key, edit := range t.edits {
		row, exists := newest.rows[key]
		if row.record = edit.record; !exists {
			row.removedAt = t.findRemovalDate(edit)
		}
		if newest.rows[key] = row; edit.isDeletion {
			delete(newest.rows, key)
			delete(state.rows, key)
		}
	}
	state.versions, orphans = newest.versions, map[string]modelRow{}
	for key, row := range newest.rows {
		if hasParent(row.record) {
			state.rows[key] = row
			continue
		}
		orphans[key] = row
		if versions, last := state.versions[key], len(state.versions[key])-1; last >= 0 && versions[last].record == row.record && versions[last].validTo == row.removedAt {
			state.versions[key] = versions[:last]
		}
		if standIn, exists := state.rows[key]; exists {
			standIn.removedAt = row.removedAt
			state.rows[key] = standIn
		}
	}
	return state, orphans
}

// findRemovalDate returns the date of the first list that lacks a row inserted by hand and was loaded after it, or 0.
func (t *modelTable) findRemovalDate(edit handEdit) int {
	loaded := t.listLoaded()
	for _, d := range loaded {
		isEarlierPart := func(part *modelDelivery) bool {
			return part.sender == d.sender && part.date == d.date && part.loadedIn < edit.nextRun
		}
		if !slices.ContainsFunc(loaded, isEarlierPart) && t.buildMissingFilter(d, loaded)(edit.record) {
			return d.date
		}
	}
	return 0
}

func (t *modelTable) computeRows() map[string]modelRow {
	state, _ := t.computeState()
	return state.rows
}

// computeUnkeyedRows returns the rows of a table without a key. Of a file that has grown, only the new records count.
func (t *modelTable) computeUnkeyedRows() (rows []record) {
	for _, d := range t.listLoaded() {
		for _, row := range d.records[d.skippedCount:] {
			if t.isValid(row) {
				rows = append(rows, t.project(row))
			}
		}
	}
	return rows
}

func (t *modelTable) countRows() int {
	if t.key == "" {
		return len(t.computeUnkeyedRows())
	}
	return len(t.computeRows())
}
