package workbook

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

const (
	// excelDigits is the precision of Excel's numbers. The file stores two more digits, which are rounding error.
	excelDigits = 15
	// A number without a date format is taken as a serial only between 1927 and
	// 2173. Others, such as 2024 or 20240131, mean something else.
	minUnformattedSerial, maxUnformattedSerial = 10_000, 100_000
	maxSerial                                  = 2_958_466 // the year 10000
	millisPerDay                               = source.SecondsPerDay * 1000
)

// NumberFormat is what an Excel format says about the meaning of a number.
type NumberFormat struct {
	hasDate, hasTime bool
	isElapsed        bool // hours that run past 24
	masks            []mask
}

var (
	formatDecoration = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|e[+-]`)
	formatElapsed    = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

func parseNumberFormat(code string) *NumberFormat {
	masks := parseMasks(code)
	code = strings.ToLower(code)
	letters, isElapsed := formatDecoration.ReplaceAllString(code, ""), formatElapsed.MatchString(code)
	hasTime := isElapsed || strings.ContainsAny(letters, "hs")
	hasDate := strings.ContainsAny(letters, "yd") || !hasTime && strings.Contains(letters, "m")
	return &NumberFormat{hasDate: hasDate, hasTime: hasTime, isElapsed: isElapsed, masks: masks}
}

// listBuiltInFormats returns the built-in date and time formats by ID, East Asian and Thai ones included.
func listBuiltInFormats() map[int]*NumberFormat {
	formats := map[int]*NumberFormat{}
	for _, id := range []int{14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58, 71, 72, 73, 74, 77, 81} {
		formats[id] = &NumberFormat{hasDate: true, hasTime: id == 22 || id == 77}
	}
	for _, id := range []int{18, 19, 20, 21, 32, 33, 34, 35, 45, 46, 47, 55, 56, 75, 76, 78, 79, 80} {
		formats[id] = &NumberFormat{hasTime: true, isElapsed: id == 46 || id == 79}
	}
	return formats
}

// formatCell appends the number stored to b, as f and declaredType require. A date
// in a numeric column stays a date, and so is rejected.
func (f *NumberFormat) formatCell(b []byte, stored []byte, declaredType pipeline.Type, date1904 bool) source.Cell {
	n, err := strconv.ParseFloat(string(stored), 64)
	if err != nil {
		return source.Cell{Text: append(b, stored...)}
	}
	expectsDate := declaredType == pipeline.Date || declaredType == pipeline.Timestamp || declaredType == pipeline.TimestampTZ
	expectsText := declaredType == pipeline.Text || declaredType == pipeline.List || declaredType == ""
	serial := 0 <= n && n < maxSerial
	switch {
	case f.hasTime && math.Abs(n) < maxSerial && (f.isElapsed || declaredType == pipeline.Interval && !f.hasDate || serial && n < 1 && (!f.hasDate || !date1904)):
		return source.Cell{Text: appendDuration(b, n), Typed: true}
	case serial && (f.hasDate || f.hasTime), expectsDate && minUnformattedSerial <= n && n < maxUnformattedSerial:
		return source.Cell{Text: appendSerial(b, n, date1904, f.hasTime && declaredType != pipeline.Date), Typed: true}
	case expectsText && n >= 0 && n < 1e15 && n == math.Trunc(n) && selectMask(f.masks, n) != nil:
		return source.Cell{Text: appendMasked(b, int64(n), selectMask(f.masks, n))}
	case declaredType != pipeline.Float && len(stored) > excelDigits && math.Abs(n) < 1e15:
		var digits [32]byte
		n, _ = strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], n, 'e', excelDigits-1, 64)), 64)
	case math.Abs(n) >= 1e15 && !bytes.ContainsAny(stored, ".eE"):
		// Only other programs write such integers, and a float would change them.
		return source.Cell{Text: append(b, stored...), Typed: true}
	}
	// In a non-numeric column the cell is untyped, so that the column's format parses it.
	typed := !expectsDate && declaredType != pipeline.Interval && declaredType != pipeline.List
	return source.Cell{Text: source.AppendFloat(b, n, 64), Typed: typed}
}

func appendSerial(b []byte, serial float64, date1904, includeTime bool) []byte {
	const unixDay1900, unixDay1904, leapDay1900 = 25569, 24107, 60
	millis := int64(math.Round(serial * millisPerDay))
	switch day := millis / millisPerDay; {
	case date1904:
		millis -= unixDay1904 * millisPerDay
	case day == 0: // Excel displays these two nonexistent dates
		return append(b, "1900-01-00"...)
	case day == leapDay1900:
		return append(b, "1900-02-29"...)
	case day < leapDay1900:
		millis -= (unixDay1900 - 1) * millisPerDay
	default:
		millis -= unixDay1900 * millisPerDay
	}
	t := time.UnixMilli(millis).UTC()
	if !includeTime && millis%millisPerDay == 0 {
		return source.AppendDate(b, t)
	}
	return source.AppendTimestamp(b, t, false)
}

func appendDuration(b []byte, days float64) []byte {
	if days < 0 {
		b = append(b, '-')
	}
	millis := int64(math.Round(math.Abs(days) * millisPerDay))
	b = fmt.Appendf(b, "%d:%02d:%02d", millis/3_600_000, millis/60_000%60, millis/1000%60)
	if millis%1000 != 0 {
		b = bytes.TrimRight(fmt.Appendf(b, ".%03d", millis%1000), "0")
	}
	return b
}
