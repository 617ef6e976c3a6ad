package cell

import "time"

const (
	skippedLocalTime  Problem = "does not exist in the layout's timezone, as the clocks go forward then"
	repeatedLocalTime Problem = "occurs twice in the layout's timezone, as the clocks go back then; it needs an offset such as +01:00"
)

// findZoneOffset returns the offset in seconds of the one instant at which the clocks of zone show local, in microseconds since 2000.
func findZoneOffset(zone *time.Location, local int64) (int, Problem) {
	const daySeconds = dayMicros / secondMicros
	seconds := time.UnixMicro(local - unixEpochDay*dayMicros).Unix()
	getOffset := func(unixSeconds int64) int64 {
		_, offset := time.Unix(unixSeconds, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := getOffset(seconds-daySeconds), getOffset(seconds+daySeconds)
	if before == after {
		return int(before), ""
	}
	switch fitsBefore, fitsAfter := getOffset(seconds-before) == before, getOffset(seconds-after) == after; {
	case fitsBefore && fitsAfter:
		return 0, repeatedLocalTime
	case fitsBefore:
		return int(before), ""
	case fitsAfter:
		return int(after), ""
	}
	return 0, skippedLocalTime
}
