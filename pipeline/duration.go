package pipeline

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Duration is "0", a number with one of the units s, m, h and d, as in "90d", or Forever. Empty means the default.
type Duration string

// Forever is the Duration of what is never pruned.
const Forever Duration = "forever"

var (
	durationPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)([smhd])$`)
	durationUnits   = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// Parse returns math.MaxInt64 for Forever, and 0 for the empty Duration.
func (d Duration) Parse() (time.Duration, error) {
	switch d {
	case "", "0":
		return 0, nil
	case Forever:
		return math.MaxInt64, nil
	}
	parts := durationPattern.FindStringSubmatch(string(d))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a duration; write a number with the unit s, m, h or d, such as 30s or 90d", d)
	}
	count, err := strconv.ParseFloat(parts[1], 64)
	nanoseconds := math.Round(count * float64(durationUnits[parts[2]]))
	if err != nil || nanoseconds >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is longer than the maximum duration of 292 years", d)
	}
	return time.Duration(nanoseconds), nil
}
