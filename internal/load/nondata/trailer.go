package nondata

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
)

// trailerPattern is a layout's trailer. Its zero value matches nothing.
type trailerPattern struct{ expression *regexp.Regexp }

func compileTrailer(trailer string) trailerPattern {
	if trailer == "" {
		return trailerPattern{}
	}
	expression := strings.NewReplacer(`\{rows\}`, `\s*(\d{1,18})`, `\*`, `.*?`, " ", `\s+`).Replace(regexp.QuoteMeta(strings.Join(strings.Fields(trailer), " ")))
	return trailerPattern{regexp.MustCompile(`(?is)^\s*` + expression + `[\s,;|\x1A]*$`)}
}

// findMatch returns the submatches of the record's text or else of its unquoted cells, or nil.
func (p trailerPattern) findMatch(shape source.Shape, record *source.Record) []string {
	if match := p.expression.FindStringSubmatch(string(record.Raw())); match != nil || !strings.Contains(string(record.Raw()), `"`) {
		return match
	}
	return p.expression.FindStringSubmatch(strings.Join(splitRecord(shape, record), (shape.Separator + ",")[:1]))
}

func (p trailerPattern) matches(shape source.Shape, record *source.Record) bool {
	return p.expression != nil && p.findMatch(shape, record) != nil
}

// noteTrailer records a record that matches the trailer.
func (f *filter) noteTrailer(record *source.Record) {
	f.report.TrailerLine, f.report.TrailerRowCount = record.Line, nil
	if match := f.trailer.findMatch(f.Shape, record); len(match) > 1 {
		rowCount, _ := strconv.ParseInt(match[1], 10, 64) // the expression bounds it
		f.report.TrailerRowCount = &rowCount
	}
}

// CheckTrailer returns why a file does not end in a true trailer, or "". r is the report of all its parts,
// which have dataRowCount data records, the last at lastDataLine.
func (r *Report) CheckTrailer(trailer string, dataRowCount, lastDataLine int64) string {
	switch {
	case trailer == "":
	case r.TrailerLine <= lastDataLine:
		return fmt.Sprintf("its last line is not the trailer %q that its layout requires, so it may be incomplete; ask for it again", trailer)
	case r.TrailerRowCount != nil && *r.TrailerRowCount != dataRowCount:
		return fmt.Sprintf("its trailer at line %d states %d rows, but it has %d; ask for it again", r.TrailerLine, *r.TrailerRowCount, dataRowCount)
	}
	return ""
}
