package pipeline

import (
	"math"
	"testing"
	"time"
)

func TestDurationParse(t *testing.T) {
	for duration, expected := range map[Duration]time.Duration{
		"": 0, "0": 0, "0s": 0, "0.1s": 100 * time.Millisecond, "5m": 5 * time.Minute, "1.5h": 90 * time.Minute,
		"90d": 90 * 24 * time.Hour, Forever: math.MaxInt64,
	} {
		if actual, err := duration.Parse(); err != nil || actual != expected {
			t.Errorf("%q gave %v, %v; expected %v", duration, actual, err, expected)
		}
	}
	for _, duration := range []Duration{"90", "d", "-1d", "1w", "1h30m", "1 d", "1e3s", "106752d"} {
		if actual, err := duration.Parse(); err == nil {
			t.Errorf("%q gave %v, expected an error", duration, actual)
		}
	}
}
