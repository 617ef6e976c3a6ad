package infer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/pipeline"
)

// chooseMode sets the table's key and mode. A key is unique in each file, but that is not enough: where files record
// events, such as a day's orders, a later file must not overwrite an earlier one's rows by their product or line number.
func (t *table) chooseMode(ctx context.Context) error {
	proofCount := 0
	for _, key := range t.listKeyCandidates() {
		if !t.isUniqueInSample(key) {
			continue
		}
		if proofCount++; proofCount > maxProofs {
			break
		}
		if isUnique, err := t.isUnique(ctx, key, scopeByFile, maxRowsPerPass); err != nil {
			return err
		} else if !isUnique {
			t.noteNearKey(key)
			continue
		}
		if err := t.judgeKey(ctx, key); err != nil || t.key != nil {
			return err
		}
	}
	return t.chooseKeylessMode(ctx)
}

// isSeries reports whether further files are likely to follow under other names.
func (t *table) isSeries() bool {
	return slices.ContainsFunc(t.listSeries(), func(inputs []*input) bool {
		return inputs[0].path.isDated() || inputs[0].Location() != inputs[len(inputs)-1].Location()
	})
}

// judgeKey sets the key, which is unique in each file, unless later files would overwrite other rows by it.
func (t *table) judgeKey(ctx context.Context, key []*column) error {
	overlap, err := t.measureOverlap(ctx, key)
	if err != nil {
		return err
	}
	isUnique := overlap.sharedCount == 0
	if isUnique && len(t.inputs) > len(t.listSeries()) {
		if isUnique, err = t.isUnique(ctx, key, scopeBySender, maxRowsPerPass); err != nil {
			return err
		}
	}
	const reason = "unique in each file; a later file updates rows by it"
	isIdentity, isDated := t.identifiesEvent(key), !slices.ContainsFunc(t.inputs, func(in *input) bool { return !in.path.isDated() })
	isUndatedList := !t.hasDatedInput() && !t.hasColumn("quantity") && namesIdentity(key[0].Name)
	switch isEvents, isList := t.namesEvents(), t.namesList(); {
	case isEvents && !isIdentity:
	case isUnique && (isIdentity || isList || !t.isSeries() || isUndatedList || slices.ContainsFunc(key, isDateColumn)):
		t.keyComment = "a guess: unique in all rows; a later file updates rows by it"
	// Files of different names that share keys may be from different senders.
	case isUnique, len(t.senders) > len(t.listSeries()) && !overlap.repeatsMostRows():
	case !isEvents && isDated && overlap.sharesMostKeys() && (isList || overlap.repeatsMostRows()):
		t.keyComment = "a guess: " + reason
		t.completeFor = listNames(t.placeholders)
		if len(t.placeholders) == 0 && !t.columnNames[pipeline.CompleteForAll] {
			t.completeFor = []string{pipeline.CompleteForAll}
		}
		t.completeForComment = fmt.Sprintf("a guess: each file is a full list, since the newest has %d%% of the previous one's keys; a key that it lacks gets removed_at",
			100*overlap.sharedCount/overlap.previousCount)
	case isList, overlap.repeatsMostRows():
		t.keyComment = "a guess: " + reason
	}
	if t.keyComment == "" {
		if t.refusedKey == nil {
			t.refusedKey = key
		}
		return nil
	}
	t.key, t.mode, t.modeComment = slices.Concat(t.placeholders, key), pipeline.Upsert, "a guess: the table has the newest row of each key"
	if t.completeFor == nil && isDated && t.namesList() {
		t.modeComment += "; if each file is a full list, add complete_for"
	}
	return nil
}

func isDateColumn(c *column) bool { return c.Type == pipeline.Date }

func (t *table) chooseKeylessMode(ctx context.Context) error {
	t.mode, t.modeComment = pipeline.Replace, "a guess: each run's files are the whole table; use append if each file adds its rows"
	if !t.isSeries() && !t.namesEvents() {
		return nil
	}
	if slices.ContainsFunc(t.inputs, func(in *input) bool { return !in.path.isDated() }) {
		// An append table holds an undated file that repeats another's rows.
		if overlap, err := t.measureOverlap(ctx, nil); err != nil || overlap.sharedCount*2 > min(overlap.previousCount, overlap.newestCount) {
			return err
		}
	}
	t.mode, t.modeComment = pipeline.Append, "a guess: each file adds its rows; use replace if each run's files are the whole table"
	return nil
}

// listSubjectWords returns the words of the table's name, and of its files' names.
func (t *table) listSubjectWords() []string {
	return append(t.inputs[0].path.listSubjectWords(), splitWords(t.name)...)
}

// namesEvents reports whether the table's name, or else an order number or a date with an amount, says that its rows are events.
func (t *table) namesEvents() bool {
	if slices.ContainsFunc(t.listSubjectWords(), isEventWord) {
		return true
	}
	hasEventID := slices.ContainsFunc(t.columns, func(c *column) bool { return isEventID(c.Name) })
	return !slices.ContainsFunc(t.listSubjectWords(), isListWord) && (hasEventID || t.hasColumn("amount") && slices.ContainsFunc(t.columns, isDateColumn))
}

// namesList reports whether the table's name, or else a price without a quantity, says that its rows are the current state of things.
func (t *table) namesList() bool {
	return !t.namesEvents() && (slices.ContainsFunc(t.listSubjectWords(), isListWord) || t.hasColumn("price") && !t.hasColumn("quantity"))
}

func (t *table) hasColumn(translation string) bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool { return translateHeader(lastWord(c.Name)) == translation })
}

// identifiesEvent reports whether key is the row's own ID, or a document's number with a line number.
func (t *table) identifiesEvent(key []*column) bool {
	first := key[0]
	isGeneric := slices.Contains(numberWords, first.Name)
	// A bare ID that counts from 1 may start again in the next file.
	if start := strings.TrimLeft(first.findFirstExample().text, "0"); isGeneric && (start == "" || start == "1") && t.isSeries() && len(t.inputs) == len(t.listSeries()) {
		return false
	}
	isID := isGeneric || isEventID(first.Name) || t.isOwnID(first)
	return isID && (len(key) == 1 || len(key) == 2 && endsIn(key[1].Name, lineWords))
}
