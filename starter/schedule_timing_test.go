package starter

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/supervisor/temporaltest"
)

func TestCatchUpWindowIsTheLongestGapBetweenTemporalsFirings(t *testing.T) {
	server := temporaltest.StartServer(t)
	temporal := &temporalClient{Client: server, namespace: temporaltest.Namespace}

	const day = 24 * time.Hour
	for _, c := range []struct {
		timing        scheduleTiming
		window        time.Duration
		expectedError string
	}{
		{timing: scheduleTiming{every: 6 * time.Hour}, window: 6 * time.Hour},
		{timing: scheduleTiming{cron: "0 4 * * 1-5"}, window: 3 * day},
		{timing: scheduleTiming{cron: "0 4 * * 7,1"}, window: 6 * day},
		{timing: scheduleTiming{cron: "0 4 * * 5-7"}, window: 5 * day},
		{timing: scheduleTiming{cron: "* * * * 1-5"}, window: 2*day + time.Minute},
		{timing: scheduleTiming{cron: "@monthly"}, window: 31 * day},
		{timing: scheduleTiming{cron: "0 4 29 2 *"}, window: 1461 * day},
		// Temporal requires both an odd day and a Monday.
		{timing: scheduleTiming{cron: "0 4 */2 * 1"}, window: 21 * day},
		// A clock change lengthens a day, or skips the firing. The skipped hour depends on the zone.
		{timing: scheduleTiming{cron: "0 4 * * *", zone: "Europe/Paris"}, window: day + time.Hour},
		{timing: scheduleTiming{cron: "30 2 * * *", zone: "Europe/Paris"}, window: 2*day - time.Hour},
		{timing: scheduleTiming{cron: "30 1 * * *", zone: "Europe/London"}, window: 2*day - time.Hour},
		{timing: scheduleTiming{cron: "30 0 * * *", zone: "America/Santiago"}, window: 2*day - time.Hour},
		{timing: scheduleTiming{}, expectedError: "either"},
		{timing: scheduleTiming{every: time.Hour, zone: "UTC"}, expectedError: "--tz requires --cron"},
		{timing: scheduleTiming{cron: "0 4 30 2 *"}, expectedError: "never fires"},
		{timing: scheduleTiming{cron: "0 24 * * *"}, expectedError: "Hour is not in range"},
		{timing: scheduleTiming{cron: "0 0 4 * * *"}, expectedError: "five fields"},
		{timing: scheduleTiming{cron: "0 4 1 * 1"}, expectedError: "two schedules"},
		{timing: scheduleTiming{cron: "TZ=Asia/Tokyo 0 4 * * *"}, expectedError: "--tz"},
	} {
		var window time.Duration
		spec, err := c.timing.buildSpec()
		if err == nil {
			window, err = c.timing.computeCatchUpWindow(t.Context(), temporal, spec)
		}
		if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) || window != c.window {
			t.Errorf("%+v returns %v and %v, expected %v and %q", c.timing, window, err, c.window, c.expectedError)
		}
	}
}
