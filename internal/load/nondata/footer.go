package nondata

import (
	"errors"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
)

// assessment is the role of a buffered record. If isDoubtful is set, the record may as well be data.
type assessment struct {
	role       Role
	isDoubtful bool
}

func (a assessment) isData() bool { return a.role == Data || a.isDoubtful }

// resolveFooter decides about the buffer at the end of the file. Only records below the last data record are filtered.
func (f *filter) resolveFooter() error {
	assessments, hasBlanks, footerStart := make([]assessment, len(f.buffer)), make([]bool, len(f.buffer)), 0
	for i, c := range f.buffer {
		var err error
		if assessments[i], err = f.assess(c, assessments[:i]); err != nil {
			return err
		}
		if hasBlanks[i] = f.body.countUnusualBlanks(c) > 0; assessments[i].isData() {
			f.body.add(c)
			footerStart = i + 1
		}
	}
	// In a table of statistics, "Total" is a value like any other.
	labelCount := f.body.labelCount
	for i, c := range f.buffer[:footerStart] {
		if !assessments[i].isData() && c.label == plainLabel {
			labelCount++
		}
	}
	for i, c := range f.buffer {
		switch role := assessments[i].role; {
		case i >= footerStart && role == Trailer:
			f.report.FilteredCount++
			f.noteTrailer(c.Record)
		case i >= footerStart:
			f.addFinding(role, c.Record)
		case c.IsTruncated:
			return source.NewTruncatedError(c.Line)
		default:
			isCategory := c.label == plainLabel && labelCount > 1 && !hasBlanks[i]
			if (role == Total && !isCategory || role == Footnote) && f.Judge(c.Record) == row.Valid {
				f.addDoubt(c.Record, "may be a "+string(role)+"; to leave it out, name it under the table's skip or as its layout's trailer; if it is data")
			}
			if err := f.yield(c.Record); err != nil {
				return err
			}
		}
	}
	return nil
}

// assess finds the role of a buffered record. earlier has the assessments of those before it.
func (f *filter) assess(c *candidate, earlier []assessment) (assessment, error) {
	if len(earlier) == len(f.buffer)-1 && f.trailer.matches(f.Shape, c.Record) {
		return assessment{role: Trailer}, nil
	}
	cells := splitRecord(f.Shape, c.Record)
	for _, text := range cells {
		c.label = max(c.label, findLabel([]byte(strings.TrimSpace(text))))
	}
	if f.mayBeTotal(c) {
		if !f.body.isComplete {
			if err := f.recomputeBody(c, earlier); err != nil {
				return assessment{}, err
			}
		}
		if result := f.assessTotal(c); result.role != Data {
			return result, nil
		}
	}
	followsFooter := len(earlier) > 0 && !earlier[len(earlier)-1].isData()
	return f.assessFootnote(c, cells, followsFooter), nil
}

var errBodyEnd = errors.New("the end of the body was reached")

// recomputeBody reads the file again for the statistics of all data records above c.
func (f *filter) recomputeBody(c *candidate, earlier []assessment) error {
	body := newStatistics(len(f.Columns))
	var current candidate
	err := f.Read(f.Shape.Body, nil, func(record *source.Record) error {
		if record.Line >= c.Line {
			return errBodyEnd
		}
		index := slices.IndexFunc(f.buffer, func(buffered *candidate) bool { return buffered.Line == record.Line })
		if !record.IsComment && (index < 0 || earlier[index].isData()) {
			f.measure(&current, record)
			body.add(&current)
		}
		return nil
	})
	if f.body, f.body.isComplete = body, true; errors.Is(err, errBodyEnd) {
		return nil
	}
	return err
}
