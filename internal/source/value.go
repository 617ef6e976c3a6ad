package source

import (
	"math"
	"strconv"
	"time"
)

// SecondsPerDay converts the day counts of binary formats.
const SecondsPerDay = 24 * 60 * 60

// AppendFloat appends the shortest text that parses as f, with an exponent
// only if its magnitude is below 1e-12 or at least 1e21.
func AppendFloat(b []byte, f float64, bits int) []byte {
	switch magnitude := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case magnitude >= 1e21 || magnitude != 0 && magnitude < 1e-12:
		return strconv.AppendFloat(b, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(b, f, 'f', -1, bits)
}

// AppendDate appends the date of t in ISO 8601.
func AppendDate(b []byte, t time.Time) []byte {
	return t.AppendFormat(b, time.DateOnly)
}

// AppendTimeOfDay appends the time of day of t in ISO 8601.
func AppendTimeOfDay(b []byte, t time.Time) []byte {
	return t.AppendFormat(b, "15:04:05.999999999")
}

// AppendTimestamp appends t, which is in UTC, in ISO 8601, with a Z if isInstant.
func AppendTimestamp(b []byte, t time.Time, isInstant bool) []byte {
	b = t.AppendFormat(b, time.RFC3339Nano) // the one layout with a fast path
	if isInstant {
		return b
	}
	return b[:len(b)-len("Z")]
}
