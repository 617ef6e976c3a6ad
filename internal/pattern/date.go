package pattern

import (
	"regexp"
	"strings"
	"time"
)

// Date is a date in a path, in UTC, with its time of day if it has one.
//
// DayFirst and MonthFirst are its value under each date order. They are equal
// if the order does not matter, and one is zero if only the other order gives a
// valid date.
type Date struct {
	// Text is the exact substring of the path. It is empty if there is no date.
	Text                 string
	DayFirst, MonthFirst time.Time
}

// FindDate returns the date in the file's name or, if that has none, the date
// in its directories. It returns the zero Date if there are two different ones.
func FindDate(relativePath string) Date {
	nameStart := strings.LastIndexByte(relativePath, '/') + 1
	date, consistent := findOnlyDate(relativePath[nameStart:])
	if consistent && date.Text == "" {
		date, _ = findOnlyDate(relativePath[:nameStart])
	}
	return date
}

// findOnlyDate returns the zero Date and false if text has two different dates.
func findOnlyDate(text string) (found Date, consistent bool) {
	for offset := 0; offset < len(text); offset++ {
		date, _ := scanDate(text, offset)
		if date.Text == "" || isIdentifier(text, offset, offset+len(date.Text)) {
			continue
		}
		if found, consistent = mergeDates(found, date); !consistent {
			return Date{}, false
		}
		offset += len(date.Text) - 1
	}
	return found, true
}

var versionPrefix = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:v|ver|version|rev|release|build)[ _.-]?$`)

// isIdentifier reports whether text[start:end], which has the form of a date,
// is a version, a serial number or a part of one.
func isIdentifier(text string, start, end int) bool {
	before, date, after := text[:start], text[start:end], text[end:]
	if strings.HasSuffix(before, "#") || isInHexadecimalID(text, start, end) {
		return true
	}
	if strings.Trim(date, "0123456789._-") != "" {
		return false
	}
	isDotted := strings.Count(date, ".") == 2
	if isDotted && versionPrefix.MatchString(before) {
		return true
	}
	// The other cases have an unpadded day or month.
	if len(date) >= len("2006-01-02") || countDigits(date) == len(date) {
		return false
	}
	isYearFirst := countDigits(date) == 4
	if isDotted {
		// 2026.1.2, 4.1.2.2026 and 1.2.2026.4
		return isYearFirst || strings.HasSuffix(before, ".") && isDigitAt(text, start-2) || strings.HasPrefix(after, ".") && isDigitAt(text, end+1)
	}
	// In shop_1_2_2026_11_01 the year belongs to what follows it.
	overlapping, _ := scanDate(text, end-4)
	return !isYearFirst && overlapping.Text != ""
}

// isInHexadecimalID reports whether text[start:end] is part of a UUID or a hash.
func isInHexadecimalID(text string, start, end int) bool {
	const characters, minLength = "0123456789abcdefABCDEF-", 32
	if countDigits(text[start:end]) != end-start {
		return false
	}
	id := text[len(strings.TrimRight(text[:start], characters)) : len(text)-len(strings.TrimLeft(text[end:], characters))]
	return len(id) >= minLength && strings.ContainsAny(strings.Trim(id, "abcdefABCDEF"), "abcdefABCDEF")
}

// mergeDates returns the more precise of two mentions of one date, without the
// date order that the other rules out. first may be the zero Date.
func mergeDates(first, second Date) (merged Date, agree bool) {
	if first.Text == "" {
		return second, true
	}
	merged, other := first, second
	if second.rankPrecision() > first.rankPrecision() {
		merged, other = second, first
	}
	dayFirstAgrees, monthFirstAgrees := isWithin(merged.DayFirst, other.DayFirst), isWithin(merged.MonthFirst, other.MonthFirst)
	if !merged.DayFirst.Equal(merged.MonthFirst) {
		if !dayFirstAgrees {
			merged.DayFirst = time.Time{}
		}
		if !monthFirstAgrees {
			merged.MonthFirst = time.Time{}
		}
	}
	return merged, dayFirstAgrees || monthFirstAgrees
}

// rankPrecision ranks a time of day above independence of the date order.
func (d Date) rankPrecision() int {
	switch {
	case !d.DayFirst.Equal(truncateToDay(d.DayFirst)), !d.MonthFirst.Equal(truncateToDay(d.MonthFirst)):
		return 2
	case d.DayFirst.Equal(d.MonthFirst):
		return 1
	}
	return 0
}

// isWithin reports whether instant equals other, or is on the day that starts at other.
func isWithin(instant, other time.Time) bool {
	return !instant.IsZero() && (instant.Equal(other) || truncateToDay(instant).Equal(other))
}

func truncateToDay(instant time.Time) time.Time { return instant.Truncate(24 * time.Hour) }
