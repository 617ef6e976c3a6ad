package nondata

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/row"
)

// dominantShare is the share of a column's sum from which a number may be a total, even if it includes subtotals.
const dominantShare = 0.4

// mayBeTotal reports whether assessTotal can find a total, by statistics that may be of a sample.
func (f *filter) mayBeTotal(c *candidate) bool {
	hasNumber, isLarge := false, false
	for i, cell := range c.cells {
		column := &f.body.columns[i]
		hasNumber = hasNumber || cell.isNumber
		isLarge = isLarge || cell.number != 0 && (column.hasNegative || math.Abs(cell.number) >= dominantShare*column.absoluteSum)
	}
	hasBlanks := f.body.countUnusualBlanks(c) > 0
	return f.body.rowCount > 0 && (c.label != noLabel && (hasNumber || hasBlanks) || isLarge && hasBlanks || f.body.hasSumMagnitude(c))
}

// totalEvidence compares a record with the sums of the records above it.
type totalEvidence struct {
	// matchCount counts the numbers that are their column's sum, and mismatchCount the other ones.
	matchCount, mismatchCount int
	// addendCount and digitCount are the most non-zero addends and significant digits of any match.
	addendCount int64
	digitCount  int
	// blankCount and identityCount count the usually filled columns that are blank, and that have a text, key or serial number.
	blankCount, identityCount int
	// isDominant means that a number exceeds each one above it, and is a large share of their sum.
	isDominant bool
	// hasRowCount means that a number equals the count of the records above.
	hasRowCount bool
}

func (f *filter) collectEvidence(c *candidate) (e totalEvidence) {
	for i, cell := range c.cells {
		column, magnitude := &f.body.columns[i], math.Abs(cell.number)
		isSerial := c.label != plainLabel && cell.number == column.last+1 && cell.number == float64(f.body.rowCount+1)
		switch {
		case !f.Columns[i].IsMapped:
		case cell.isNumber && !isSerial && column.isSum(cell.number):
			e.matchCount, e.addendCount, e.digitCount = e.matchCount+1, max(e.addendCount, column.nonZeroCount), max(e.digitCount, countSignificantDigits(cell.number))
		case cell.isNumber && !isSerial:
			e.mismatchCount++
		case !f.body.isUsuallyFilled(i):
		case cell.isBlank:
			e.blankCount++
		default:
			e.identityCount++
		}
		e.isDominant = e.isDominant || !isSerial && column.nonZeroCount > 1 && magnitude > column.maxAbsolute && magnitude >= dominantShare*column.absoluteSum
		e.hasRowCount = e.hasRowCount || cell.number == float64(f.body.rowCount)
	}
	return e
}

func countSignificantDigits(number float64) int {
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(number), 'e', -1, 64), "e")
	return len(strings.Replace(mantissa, ".", "", 1))
}

// assessTotal needs complete statistics. Small numbers add up by chance, as in 1, 2 and 3, so the less
// a record's text shows, the more its numbers must.
func (f *filter) assessTotal(c *candidate) assessment {
	e := f.collectEvidence(c)
	isSum := e.addendCount > 1
	isUnlikelyByChance := isSum && (e.digitCount >= 3 || e.addendCount >= 4 || e.matchCount > 1)
	isImprobable := e.isDominant && (e.addendCount >= 3 && e.digitCount >= 4 || e.addendCount >= 8 || e.addendCount >= 5 && e.digitCount >= 3)
	isAnonymous := e.blankCount > 0 && e.identityCount == 0
	hasNumber := slices.ContainsFunc(c.cells, func(cell cellValue) bool { return cell.isNumber })
	switch {
	case c.label == plainLabel && (e.matchCount > 0 || e.hasRowCount && e.blankCount > 0),
		c.label == plainLabel && !hasNumber && e.identityCount <= 1 && e.blankCount > 1,
		c.label == partialLabel && isUnlikelyByChance,
		isAnonymous && (isUnlikelyByChance || isSum && f.Judge(c.Record) != row.Valid),
		isImprobable && (e.blankCount > 0 || e.matchCount > 1 && e.mismatchCount == 0):
		return assessment{role: Total}
	case isImprobable,
		c.label == plainLabel && (e.blankCount > 0 || e.isDominant),
		c.label == partialLabel && (isSum || e.isDominant && e.blankCount > 0),
		e.blankCount > e.identityCount && e.addendCount >= 3,
		isAnonymous && e.isDominant && (isSum || e.blankCount > 1 && f.body.rowCount >= 3):
		return assessment{role: Total, isDoubtful: true}
	}
	return assessment{}
}
