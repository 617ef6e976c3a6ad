package delivery

import (
	"github.com/waybill-etl/waybill/pipeline"
)

// RowComparer compares the records of a delivery that is read with those of others.
type RowComparer interface {
	// StartsWith reports whether e's first records are exactly those of earlier.
	StartsWith(e, earlier *Entry) (bool, error)
	// CountRows returns how often e has each of the given row hashes.
	CountRows(e *Entry, isSampled func(hash uint64) bool) (map[uint64]int, error)
}

// CompareAppended finds the corrections and the grown files of an append table, and holds the files that were
// overwritten or that repeat another's rows.
func (p *Plan) CompareAppended(comparer RowComparer) error {
	for {
		p.resetCorrections()
		p.correctSameLocations()
		held := p.holdShrinkingCorrections()
		if !held {
			var err error
			if held, err = p.compareAppendedOnce(comparer); err != nil {
				return err
			}
		}
		if !held {
			return nil
		}
	}
}

func (p *Plan) holdShrinkingCorrections() (held bool) {
	byID := p.IndexByID()
	for _, original := range p.ListCorrected() {
		e, before := byID[original.ReplacedBy], original.Details.RecordCount
		held = e.Details.Dated && p.JudgeCorrection(e, original, before-e.Details.RecordCount, before) || held
	}
	return held
}

// LacksNewlineOf reports whether the delivery is text without the final newline that an earlier one had.
func (e *Entry) LacksNewlineOf(earlier *Entry) bool {
	own, other := e.Details.FinalNewline, earlier.Details.FinalNewline
	return own != nil && other != nil && !*own && *other
}

// ListUnterminated returns the new deliveries that lack the final newline which their predecessors had.
func (p *Plan) ListUnterminated() []*Entry {
	predecessors, last := p.listPredecessors(), map[string]*Entry{}
	return p.Select(func(e *Entry) bool {
		predecessor := predecessors[e]
		if predecessor == nil {
			predecessor = last[e.family()]
		}
		if e.Status == Loaded || e.corrected {
			last[e.family()] = e
		}
		return e.IsNew() && !e.isExempt() && predecessor != nil && e.LacksNewlineOf(predecessor)
	})
}

// NewTruncationHold is for a file without its final newline that would have some effect.
func NewTruncationHold(effect string) *Hold {
	return NewHold(Truncated, "it lacks the final newline that its predecessor had and would %s, so it was probably cut short; ask for the whole file, or run waybill accept", effect)
}

// compareAppendedOnce reports whether it held a delivery that had superseded another.
func (p *Plan) compareAppendedOnce(comparer RowComparer) (again bool, err error) {
	byID, last, samples := p.IndexByID(), map[string]*Entry{}, sampleIndex{}
	for _, e := range p.Entries {
		if e.Status == Loaded && !e.IsNew() {
			samples.add(e)
		}
	}
	for _, e := range p.Entries {
		if e.Status != Loaded || e.Kind == Extract {
			continue
		}
		previous := last[e.slot()]
		if e.Read && !e.Details.Dated && previous != nil && !previous.Vacated {
			if err := p.compareWithPrevious(e, previous, byID, comparer); err != nil {
				return false, err
			}
		} else if e.Read {
			e.Details.Extends = 0
		}
		if e.IsNew() && !e.isExempt() {
			if err := samples.holdIfRepeating(e, comparer); err != nil {
				return false, err
			}
		}
		if e.Status == Loaded {
			if last[e.slot()] = e; e.IsNew() {
				samples.add(e)
			}
			continue
		}
		for _, original := range p.ListCorrected() {
			again = again || original.ReplacedBy == e.ID
		}
	}
	return again, nil
}

// compareWithPrevious decides what other bytes at an undated location mean.
func (p *Plan) compareWithPrevious(e, previous *Entry, byID map[int64]*Entry, comparer RowComparer) error {
	hasGrown, err := comparer.StartsWith(e, previous)
	switch e.Details.Extends = 0; {
	case err != nil:
		return err
	case hasGrown && e.IsNew() && !e.isExempt() && e.LacksNewlineOf(previous):
		e.SetHold(NewTruncationHold("append a last row that may be incomplete"))
	case hasGrown:
		e.Details.Extends = previous.ID
	case !e.IsNew():
	case p.Rules.OnOverwrite == pipeline.Replace:
		for ; previous != nil; previous = byID[previous.Details.Extends] {
			e.supersede(previous)
		}
	case p.Rules.OnOverwrite == "" && !e.isExempt():
		e.SetHold(NewHold(Overwritten, "it was written anew, and does not start with the rows that it had; "+
			"set on_overwrite to append to keep those rows, or to replace to drop them"))
	}
	return nil
}

// rereadExtensions reads again each grown file of which an earlier state is accepted or reverted,
// since that changes which of its rows are its own.
func (p *Plan) rereadExtensions() error {
	changed := map[string]*Entry{}
	for _, e := range p.Entries {
		if cause := changed[e.slot()]; cause != nil && e.Status == Loaded && !e.Read && !e.Details.Dated && (e.Details.Extends != 0 || cause.IsNew()) {
			if !e.Available && cause.Status != cause.Before.Status {
				return &PrunedError{cause, e}
			}
			e.Read = e.Available
		}
		if e.IsRevoked() || e.IsNew() {
			changed[e.slot()] = e
		}
	}
	return nil
}

// sampleIndex finds the deliveries that have a row hash in their RowSample.
type sampleIndex map[uint64][]*Entry

func (index sampleIndex) add(e *Entry) {
	for hash := range e.Details.RowSample.All {
		index[hash] = append(index[hash], e)
	}
}

// holdIfRepeating holds e if it has most of the sampled rows of an undated delivery of its sender, or of one with its date.
func (index sampleIndex) holdIfRepeating(e *Entry, comparer RowComparer) error {
	if len(index) == 0 {
		return nil
	}
	counts, err := comparer.CountRows(e, func(hash uint64) bool { return index[hash] != nil })
	repeated := map[*Entry]int{}
	for hash, count := range counts {
		matched := map[*Entry]int{}
		for _, other := range index[hash] {
			if matched[other]++; matched[other] <= count {
				repeated[other]++
			}
		}
	}
	var original *Entry
	for other, count := range repeated {
		isComparable := other.Status == Loaded && other.Sender == e.Sender && (other.slot() != e.slot() || other.Vacated) && (!other.Details.Dated || other.AsOf.Equal(e.AsOf))
		if isComparable && count*2 > other.Details.RowSample.Len() && (original == nil || other.ID < original.ID) {
			original = other
		}
	}
	if original != nil {
		e.SetHold(NewHold(RepeatedRows, "it repeats most rows of %s; if they are from different senders or days, put a placeholder or {as_of} in files, "+
			"or run waybill accept; if it is a copy, run waybill revert", original.Location))
	}
	return err
}
