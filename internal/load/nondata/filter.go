// Package nondata separates the data records of a text or sheet from its comments, repeated headers, totals,
// footnotes and trailer. Its results do not depend on how a file is split, nor on which records a cache skips.
package nondata

import (
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
)

// Role is what a record is, as a noun for messages.
type Role string

// The roles.
const (
	Data           Role = ""
	Comment        Role = "comment"
	RepeatedHeader Role = "repeated header"
	Total          Role = "totals row"
	Footnote       Role = "footnote"
	Trailer        Role = "trailer"
)

// Column describes one of the first cells of each record.
type Column struct {
	// IsMapped means that the file has the column, and IsSummable that it is numeric and outside the key.
	IsMapped, IsSummable bool
}

// File is what a Filter needs to know of a file.
type File struct {
	Shape   source.Shape
	Columns []Column
	// KnownHeaders are those that the definition has for the table's columns, and Trailer is the layout's.
	KnownHeaders []string
	Trailer      string
	// ParseNumber parses a cell of a summable column, and Judge says what a record would give as data.
	ParseNumber func(column int, cell source.Cell) (float64, bool)
	Judge       func(*source.Record) row.Verdict
	// Read reads a part, with source.Selection.IncludesNonData. skip may be nil.
	Read func(part source.Part, skip func(text []byte, line int64) bool, yield func(*source.Record) error) error
}

// Finding is a record that was filtered although the definition does not ask for that.
type Finding struct {
	Role Role   `json:"role"`
	Line int64  `json:"line"`
	Text string `json:"text"`
}

// maxFindings bounds Report.Findings for one part.
const maxFindings = 8

// Report describes the records of a part that are not data.
type Report struct {
	// FilteredCount counts them all, and FindingCount those of which Findings has the first.
	FilteredCount int64     `json:"filtered_count,omitempty"`
	FindingCount  int64     `json:"finding_count,omitempty"`
	Findings      []Finding `json:"findings,omitempty"`
	// Doubt describes the first record that was passed on as data, but may not be. It ends in a condition, such as "if it is data".
	Doubt string `json:"doubt,omitempty"`
	// TrailerLine is 0 if no trailer was found, and TrailerRowCount is nil if the trailer states no count.
	TrailerLine     int64  `json:"trailer_line,omitempty"`
	TrailerRowCount *int64 `json:"trailer_row_count,omitempty"`
}

// Merge adds the report of the next part.
func (r *Report) Merge(next Report) {
	r.FilteredCount, r.FindingCount = r.FilteredCount+next.FilteredCount, r.FindingCount+next.FindingCount
	r.Findings = append(r.Findings, next.Findings[:min(len(next.Findings), maxFindings-len(r.Findings))]...)
	if r.Doubt == "" {
		r.Doubt = next.Doubt
	}
	if next.TrailerLine > 0 {
		r.TrailerLine, r.TrailerRowCount = next.TrailerLine, next.TrailerRowCount
	}
}

// filter is the state of one Filter call.
type filter struct {
	File
	yield   func(*source.Record) error
	report  Report
	headers headerDetector
	trailer trailerPattern

	// buffer has the consecutive records that are a footer if no other record follows, and body describes those before it.
	buffer []*candidate
	body   statistics
	// isTracking means that body or buffer has records.
	isTracking bool
	// current is reused for each record that is examined.
	current candidate
}

// maxFooterRecords bounds filter.buffer.
const maxFooterRecords = 32

// Filter passes the data records of a part to yield, in order. skip is as in source.Selection.
func Filter(file File, part source.Part, skip func(text []byte, line int64) bool, yield func(*source.Record) error) (Report, error) {
	f := &filter{File: file, yield: yield, headers: newHeaderDetector(file), trailer: compileTrailer(file.Trailer), body: newStatistics(len(file.Columns))}
	f.body.isComplete, f.isTracking = part.Start == file.Shape.Body.Start, true
	var skipUnlessBuffering func([]byte, int64) bool
	if skip != nil {
		skipUnlessBuffering = func(text []byte, line int64) bool {
			if f.isTracking {
				// The record resets the state, and releases the buffer before itself.
				return false
			}
			return skip(text, line)
		}
	}
	err := file.Read(part, skipUnlessBuffering, f.takeRecord)
	if err != nil || len(f.buffer) == 0 {
		return f.report, err
	}
	if isLast, err := f.isLastPart(part); err != nil || !isLast {
		return f.report, errors.Join(err, f.releaseBuffer())
	}
	err = f.resolveFooter()
	return f.report, err
}

func (f *filter) takeRecord(record *source.Record) error {
	if record.IsComment {
		if f.report.FilteredCount++; f.trailer.matches(f.Shape, record) {
			f.noteTrailer(record)
		}
		return nil
	}
	if f.headers.mayMatch(record) && f.takeHeader(record) {
		return nil
	}
	if record.IsInterior {
		if f.isTracking {
			err := f.releaseBuffer()
			if f.body, f.isTracking = newStatistics(len(f.Columns)), false; err != nil {
				return err
			}
		}
		return f.yield(record)
	}
	f.isTracking = true
	f.measure(&f.current, record)
	if !f.mayBeFooter(&f.current) {
		if err := f.releaseBuffer(); err != nil {
			return err
		}
		return f.release(&f.current)
	}
	clone := f.current
	clone.Record, clone.cells = record.Clone(), slices.Clone(clone.cells)
	if f.buffer = append(f.buffer, &clone); len(f.buffer) <= maxFooterRecords {
		return nil
	}
	first := f.buffer[0]
	f.buffer = f.buffer[1:]
	return f.release(first)
}

// mayBeFooter reports whether a record must wait for those after it. It is true for all that resolveFooter can filter.
func (f *filter) mayBeFooter(c *candidate) bool {
	return c.Malformed != "" || c.IsTruncated || c.label != noLabel || c.hasInvalidNumber || f.body.countUnusualBlanks(c) > 0 || f.body.hasSumMagnitude(c) ||
		slices.ContainsFunc(f.buffer, func(earlier *candidate) bool { return earlier.label == plainLabel }) || f.trailer.matches(f.Shape, c.Record)
}

// release passes a record on as data.
func (f *filter) release(c *candidate) error {
	if c.IsTruncated {
		return source.NewTruncatedError(c.Line)
	}
	f.body.add(c)
	return f.yield(c.Record)
}

func (f *filter) releaseBuffer() error {
	for _, c := range f.buffer {
		if err := f.release(c); err != nil {
			return err
		}
	}
	f.buffer = f.buffer[:0]
	return nil
}

var errRecordFound = errors.New("a record was found")

// isLastPart reports whether no record but comments follows part.
func (f *filter) isLastPart(part source.Part) (bool, error) {
	if part.End == 0 {
		return true, nil
	}
	err := f.Read(source.Part{Start: part.End}, nil, func(record *source.Record) error {
		if record.IsComment {
			return nil
		}
		return errRecordFound
	})
	// The next part reports its own invalid content.
	if _, isInvalid := errors.AsType[*source.Error](err); isInvalid || errors.Is(err, errRecordFound) {
		return false, nil
	}
	return err == nil, err
}

func (f *filter) addFinding(role Role, record *source.Record) {
	f.report.FilteredCount++
	if f.report.FindingCount++; len(f.report.Findings) < maxFindings {
		f.report.Findings = append(f.report.Findings, Finding{Role: role, Line: record.Line, Text: excerptRecord(record)})
	}
}

// addDoubt records the first doubt about a record, and keeps the record out of the cache, which would bypass the doubt.
func (f *filter) addDoubt(record *source.Record, explanation string) {
	if record.IsContextual = true; f.report.Doubt == "" {
		f.report.Doubt = fmt.Sprintf("line %d (%q) %s", record.Line, excerptRecord(record), explanation)
	}
}

func excerptRecord(record *source.Record) string {
	const maxCharacters = 60
	characters := []rune(pg.SanitizeText(string(record.Raw())))
	if len(characters) > maxCharacters {
		return string(characters[:maxCharacters]) + "…"
	}
	return string(characters)
}
