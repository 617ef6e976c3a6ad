package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// The targets that are not a ratio to a peer.
const (
	tinySecondsWithUp  = 0.3
	tinySecondsOneShot = 1.2
	megabytesLimit     = 400
	tenfoldTimeLimit   = 12
	tenfoldMegabytes   = 1000
)

type results struct {
	postgresVersion string
	rows            []resultRow
	scalingRows     []scalingRow
	baselineRows    []baselineRow
}

// resultRow is one step's samples, one per round. The samples of a runner that does not apply are nil.
type resultRow struct {
	title, script     string
	target            float64
	limit             limit
	isTiny            bool
	up, oneShot, peer []sample
}

// scalingRow is one step's samples at the normal input size and at ten times that size.
type scalingRow struct {
	title           string
	normal, tenfold []sample
}

func (r results) formatMarkdown(o options) string {
	var lines []string
	switch {
	case len(r.baselineRows) > 0:
		lines = []string{
			"| job | Waybill s | baseline s | speedup | range | `up` MB | baseline MB |",
			"| --- | ---: | ---: | ---: | ---: | ---: | ---: |",
		}
	case len(r.rows) > 0:
		lines = []string{
			"| job | Waybill s | one-shot s | peer | peer s | ratio | target | `up` MB | one-shot MB | peer MB | missed |",
			"| --- | ---: | ---: | --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |",
		}
	default:
		return ""
	}
	for _, row := range r.baselineRows {
		lines = append(lines, row.formatMarkdown())
	}
	for _, row := range r.rows {
		lines = append(lines, row.formatMarkdown())
	}
	lines = append(lines, r.formatLimits()...)
	if len(r.scalingRows) > 0 {
		lines = append(lines, "", "| at ten times the rows | Waybill s | times as long | `up` MB | missed |", "| --- | ---: | ---: | ---: | --- |")
	}
	for _, g := range r.scalingRows {
		times, peak := computeMedianSeconds(g.tenfold)/computeMedianSeconds(g.normal), computePeakMegabytes(g.tenfold)
		lines = append(lines, formatCells(g.title, formatMeasurement("%.2f", computeMedianSeconds(g.tenfold)), formatMeasurement("%.1f", times), formatMeasurement("%.0f", peak),
			formatMissedTargets(times > tenfoldTimeLimit, peak >= tenfoldMegabytes)))
	}
	note := fmt.Sprintf("Median times and ratios, and highest memory, of %d rounds on %d cores", o.repeats, runtime.NumCPU())
	if r.postgresVersion != "" {
		note += ", with PostgreSQL " + r.postgresVersion
	}
	if o.size < 1 {
		note += fmt.Sprintf(", at --size %v", o.size)
	}
	return strings.Join(append(lines, "", note+".\n"), "\n")
}

// formatLimits compares each step that has a limit with the step that it names, if that was timed too.
func (r results) formatLimits() (lines []string) {
	for _, row := range r.rows {
		if i := slices.IndexFunc(r.rows, func(other resultRow) bool { return other.title == row.limit.title }); i >= 0 {
			times := computeMedianSeconds(row.up) / computeMedianSeconds(r.rows[i].up)
			lines = append(lines, formatCells(row.title, row.limit.title, formatMeasurement("%.2f", times), fmt.Sprint(row.limit.factor), formatMissedTargets(times > row.limit.factor, false)))
		}
	}
	if lines == nil {
		return nil
	}
	return append([]string{"", "| job | against | times as long | limit | missed |", "| --- | --- | ---: | ---: | --- |"}, lines...)
}

func (r resultRow) formatMarkdown() string {
	ratio, target := computeMedian(computeSpeedups(r.up, r.peer)), formatMeasurement("%.0f×", r.target)
	slow := ratio < r.target
	if r.isTiny {
		target = fmt.Sprintf("%v s, %v s", tinySecondsWithUp, tinySecondsOneShot)
		slow = computeMedianSeconds(r.up) >= tinySecondsWithUp || computeMedianSeconds(r.oneShot) >= tinySecondsOneShot
	}
	return formatCells(r.title, formatMeasurement("%.3f", computeMedianSeconds(r.up)), formatMeasurement("%.3f", computeMedianSeconds(r.oneShot)),
		r.script, formatMeasurement("%.3f", computeMedianSeconds(r.peer)), formatMeasurement("%.2f×", ratio), target,
		formatMeasurement("%.0f", computePeakMegabytes(r.up)), formatMeasurement("%.0f", computePeakMegabytes(r.oneShot)), formatMeasurement("%.0f", computePeakMegabytes(r.peer)),
		formatMissedTargets(slow, max(computePeakMegabytes(r.up), computePeakMegabytes(r.oneShot)) >= megabytesLimit))
}

func formatMissedTargets(exceedsTime, exceedsMemory bool) string {
	var missed []string
	if exceedsTime {
		missed = append(missed, "time")
	}
	if exceedsMemory {
		missed = append(missed, "memory")
	}
	return strings.Join(missed, ", ")
}

func formatCells(texts ...string) string { return "| " + strings.Join(texts, " | ") + " |" }

// formatMeasurement returns "" for 0, which means not measured.
func formatMeasurement(format string, value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// computeSpeedups returns, for each round of reference, its duration divided by that of samples.
func computeSpeedups(samples, reference []sample) (speedups []float64) {
	for i, s := range reference {
		speedups = append(speedups, s.seconds/samples[i].seconds)
	}
	return speedups
}

func computeMedianSeconds(samples []sample) float64 {
	var times []float64
	for _, s := range samples {
		times = append(times, s.seconds)
	}
	return computeMedian(times)
}

func computePeakMegabytes(samples []sample) (megabytes float64) {
	for _, s := range samples {
		megabytes = max(megabytes, s.megabytes)
	}
	return megabytes
}

func computeMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
