package nondata

import (
	"bytes"
	"math"
	"slices"

	"github.com/waybill-etl/waybill/internal/source"
)

// candidate is a record with the properties that tell a footer from data.
type candidate struct {
	*source.Record
	// cells is aligned with File.Columns.
	cells []cellValue
	label label
	// hasInvalidNumber means that a summable column has other text.
	hasInvalidNumber bool
}

type cellValue struct {
	// isBlank is false for a column that the file lacks.
	isBlank, isNumber bool
	number            float64
}

// measure makes c describe record.
func (f *filter) measure(c *candidate, record *source.Record) {
	*c = candidate{Record: record, cells: slices.Grow(c.cells[:0], len(f.Columns))[:len(f.Columns)]}
	for i, column := range f.Columns {
		text := bytes.TrimSpace(record.Cells[i].Text)
		value := cellValue{isBlank: column.IsMapped && len(text) == 0}
		if len(text) > 0 && column.IsSummable {
			value.number, value.isNumber = f.ParseNumber(i, record.Cells[i])
			// A null marker such as "-" or "n/a" is ordinary.
			c.hasInvalidNumber = c.hasInvalidNumber || !value.isNumber && bytes.IndexByte(text, ' ') > 0
		}
		if len(text) > 0 && !value.isNumber && !record.Cells[i].Typed {
			c.label = max(c.label, findLabel(text))
		}
		c.cells[i] = value
	}
}

// statistics describes consecutive data records.
type statistics struct {
	columns []columnStatistics
	// labelCount counts the records that have a plainLabel.
	rowCount, labelCount int64
	// lastLine is the line of the last record, and endsAfterGap says that a blank line preceded that.
	lastLine     int64
	endsAfterGap bool
	// isComplete means that the records start at the top of the file.
	isComplete bool
}

type columnStatistics struct {
	sum, absoluteSum, maxAbsolute, last float64
	// filledRun counts the latest records in which the column is not blank.
	nonZeroCount, filledRun  int64
	hasNegative, hasFraction bool
}

func newStatistics(columnCount int) statistics {
	return statistics{columns: make([]columnStatistics, columnCount)}
}

func (s *statistics) add(c *candidate) {
	s.rowCount, s.lastLine, s.endsAfterGap = s.rowCount+1, c.Line, s.isAfterGap(c)
	if c.label == plainLabel {
		s.labelCount++
	}
	for i, cell := range c.cells {
		column := &s.columns[i]
		if column.filledRun++; cell.isBlank {
			column.filledRun = 0
		}
		if number := cell.number; number != 0 {
			column.sum, column.absoluteSum, column.maxAbsolute = column.sum+number, column.absoluteSum+math.Abs(number), max(column.maxAbsolute, math.Abs(number))
			column.last, column.nonZeroCount = number, column.nonZeroCount+1
			column.hasNegative, column.hasFraction = column.hasNegative || number < 0, column.hasFraction || number != math.Trunc(number)
		}
	}
}

func (s *statistics) isAfterGap(c *candidate) bool { return s.rowCount > 0 && c.Line > s.lastLine+1 }

// isUsuallyFilled reports whether a column is filled in the last few records.
func (s *statistics) isUsuallyFilled(index int) bool {
	const minFilledRun = 8
	return s.columns[index].filledRun >= min(s.rowCount, minFilledRun)
}

func (s *statistics) countUnusualBlanks(c *candidate) (count int) {
	for i, cell := range c.cells {
		if cell.isBlank && s.isUsuallyFilled(i) {
			count++
		}
	}
	return count
}

// hasSumMagnitude reports whether one of the record's numbers is large enough to be the sum of all records above it.
func (s *statistics) hasSumMagnitude(c *candidate) bool {
	// From a sample, the sum is extrapolated with a wide margin.
	const margin = 16
	factor := 0.99
	if !s.isComplete && s.rowCount > 0 {
		factor = max(factor, float64(c.Line)/float64(margin*s.rowCount))
	}
	for i, cell := range c.cells {
		column := &s.columns[i]
		if column.nonZeroCount > 1 && cell.number != 0 && (math.Abs(cell.number) >= factor*column.absoluteSum || s.isComplete && column.isSum(cell.number)) {
			return true
		}
	}
	return false
}

// isSum reports whether number is the column's sum. With fractions, each addend may have been rounded to cents.
func (c *columnStatistics) isSum(number float64) bool {
	tolerance := 1e-12 * c.absoluteSum
	if c.hasFraction {
		tolerance += min(0.01*math.Sqrt(float64(c.nonZeroCount)), 5e-4*math.Abs(c.sum))
	}
	return c.nonZeroCount > 0 && math.Abs(number-c.sum) <= tolerance
}
