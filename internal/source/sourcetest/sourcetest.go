// Package sourcetest provides fixtures and assertions for the tests of the formats.
package sourcetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/pipeline"
)

// Must returns value, and panics if a fixture's setup returned an error.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check panics if a fixture's setup returned an error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// NewInput returns an input that reads from content.
func NewInput(name, content string) source.Input {
	return source.Input{Name: name, Data: strings.NewReader(content), Size: int64(len(content))}
}

// NewScorer returns a function that scores a header by how many of names it has.
func NewScorer(names ...string) func([]string) int {
	return func(header []string) (score int) {
		for _, name := range names {
			if slices.Contains(header, name) {
				score++
			}
		}
		return score
	}
}

// SelectAll selects every column of shape.
func SelectAll(shape source.Shape) source.Selection {
	columns := make([]source.ProjectedColumn, len(shape.Header))
	for i := range columns {
		columns[i].Index = i
	}
	return source.Selection{Columns: columns}
}

// Record is a copy of a source.Record.
type Record struct {
	Line           int64
	Cells          []string
	Typed          []bool
	Raw, Malformed string
}

// CopyRecord copies record, so that it stays valid after yield returns.
func CopyRecord(record *source.Record) Record {
	r := Record{Line: record.Line, Raw: string(record.Raw()), Malformed: record.Malformed}
	for _, cell := range record.Cells {
		r.Cells, r.Typed = append(r.Cells, string(cell.Text)), append(r.Typed, cell.Typed)
	}
	return r
}

// String returns "2: a|b" for the cells a and b on line 2, or "2! reason" if the record is malformed.
func (r Record) String() string {
	if r.Malformed != "" {
		return fmt.Sprintf("%d! %s", r.Line, r.Malformed)
	}
	return fmt.Sprintf("%d: %s", r.Line, strings.Join(r.Cells, "|"))
}

// Reader inspects, splits and reads an input.
type Reader struct {
	Options source.Options
	// Columns are the headers to read. The default is all, under the most plausible header.
	Columns      []string
	DeclaredType pipeline.Type
	// PartBytes is passed to Split. The default gives one part.
	PartBytes int64
}

// Stock reads the three columns that most fixtures have.
var Stock = Reader{Columns: []string{"id", "name", "qty"}}

// ReadAll returns the records of all parts of input.
func (r Reader) ReadAll(input source.Input) (records []Record, err error) {
	err = r.read(input, func(record *source.Record) error {
		records = append(records, CopyRecord(record))
		return nil
	})
	return records, err
}

// Discard reads all parts of input without keeping their records.
func (r Reader) Discard(input source.Input) error {
	return r.read(input, func(*source.Record) error { return nil })
}

// FuzzFile checks that any content of a file called name gives a *source.Error, or records whose lines increase.
func FuzzFile(f *testing.F, name string) {
	f.Fuzz(func(t *testing.T, content string) {
		const maxRecords = 10_000
		var lastLine, recordCount int64
		err := Reader{}.read(NewInput(name, content), func(record *source.Record) error {
			if record.Line <= lastLine {
				t.Errorf("the record %q has line %d, after one with line %d", record.Raw(), record.Line, lastLine)
			}
			if lastLine, recordCount = CopyRecord(record).Line, recordCount+1; recordCount > maxRecords {
				return source.Errorf("the file has over %d records", maxRecords)
			}
			return nil
		})
		if err != nil {
			AssertSourceError(t, err, "")
		}
	})
}

func (r Reader) read(input source.Input, yield func(*source.Record) error) error {
	ctx := context.Background()
	shape, err := formats.Inspect(ctx, input, r.Options, NewScorer(r.Columns...))
	if err != nil {
		return err
	}
	selection := SelectAll(shape)
	if r.Columns != nil {
		selection.Columns = nil
		for _, name := range r.Columns {
			selection.Columns = append(selection.Columns, source.ProjectedColumn{Index: slices.Index(shape.Header, name), Type: r.DeclaredType})
		}
	}
	parts, err := formats.Split(ctx, input, shape, cmp.Or(r.PartBytes, math.MaxInt64))
	for i := 0; i < len(parts) && err == nil; i++ {
		err = formats.Read(ctx, input, shape, parts[i], selection, yield)
	}
	return err
}

// AssertRecords compares the records of input, formatted by Record.String, with expected.
func (r Reader) AssertRecords(t *testing.T, input source.Input, expected ...string) {
	t.Helper()
	records, err := r.ReadAll(input)
	if err != nil {
		t.Errorf("reading %s: %v", input.Name, err)
		return
	}
	var actual []string
	for _, record := range records {
		actual = append(actual, record.String())
	}
	AssertEqual(t, expected, actual)
}

// AssertError asserts that reading input returns a *source.Error whose message contains expected.
func (r Reader) AssertError(t *testing.T, input source.Input, expected string) {
	t.Helper()
	_, err := r.ReadAll(input)
	AssertSourceError(t, err, expected)
}

// AssertSourceError asserts that err is a *source.Error whose message contains expected.
func AssertSourceError(t *testing.T, err error, expected string) {
	t.Helper()
	if _, ok := errors.AsType[*source.Error](err); !ok || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %T %v, expected a *source.Error that contains %q", err, err, expected)
	}
}

// AssertEqual reports the difference between expected and actual.
func AssertEqual[T any](t *testing.T, expected, actual T, options ...gocmp.Option) {
	t.Helper()
	if diff := gocmp.Diff(expected, actual, options...); diff != "" {
		t.Errorf("(-expected +actual):\n%.4000s", diff)
	}
}
