package main

import (
	"context"
	"fmt"
	"slices"
)

// baselineRow is one step's samples of two Waybill binaries, one per round.
type baselineRow struct {
	title        string
	up, baseline []sample
}

// timeJobAgainstBaseline times a job with both binaries under `waybill up`, and checks that their results are equal.
func (h *harness) timeJobAgainstBaseline(ctx context.Context, j job, report *results) error {
	if err := h.prepareRunners(ctx, j, h.up, h.baselineUp); err != nil {
		return err
	}
	measured, err := h.runRounds(ctx, j, j.directory, h.up, h.baselineUp)
	if err != nil {
		return err
	}
	up, baseline := measured[0], measured[1]
	for i, s := range j.steps {
		if err := compareDigests(j.checks, up[i].digests, baseline[i].digests, "baseline"); err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
		report.baselineRows = append(report.baselineRows, baselineRow{s.title, up[i].samples, baseline[i].samples})
	}
	return nil
}

func (r baselineRow) formatMarkdown() string {
	speedups := computeSpeedups(r.up, r.baseline)
	return fmt.Sprintf("| %s | %.3f | %.3f | %.2f× | %.2f–%.2f× | %.0f | %.0f |",
		r.title, computeMedianSeconds(r.up), computeMedianSeconds(r.baseline),
		computeMedian(speedups), slices.Min(speedups), slices.Max(speedups),
		computePeakMegabytes(r.up), computePeakMegabytes(r.baseline))
}
