package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// series is one runner's samples of one step, and the digests of the first round's results.
type series struct {
	samples []sample
	digests []digest
}

func timeJobs(ctx context.Context, o options, selectedJobs []job, report *results) (err error) {
	h := &harness{options: o}
	defer func() { err = errors.Join(err, h.close()) }()
	if err := h.open(ctx); err != nil {
		return err
	}
	report.postgresVersion = h.up.db.PgConn().ParameterStatus("server_version")
	timeJob := h.timeJob
	if o.baseline != "" {
		timeJob = h.timeJobAgainstBaseline
	}
	for _, j := range selectedJobs {
		if err := timeJob(ctx, j, report); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
	}
	return nil
}

func (h *harness) timeJob(ctx context.Context, j job, report *results) error {
	oneShot := h.oneShot
	if j.name == tinyJob {
		// The tiny job measures startup, so it includes starting the private PostgreSQL.
		oneShot = &runner{name: "private", program: oneShot.program, directory: oneShot.directory, db: oneShot.db}
	}
	if err := h.prepareRunners(ctx, j, h.up, h.peer, oneShot); err != nil {
		return err
	}
	measured, err := h.runRounds(ctx, j, j.directory, h.up, h.peer, oneShot)
	if err != nil {
		return err
	}
	up, peer, oneShotSeries := measured[0], measured[1], measured[2]
	for i, s := range j.steps {
		row := resultRow{title: s.title, target: s.target, limit: s.limit, isTiny: j.name == tinyJob, up: up[i].samples, oneShot: oneShotSeries[i].samples}
		if s.peerPath != "" {
			if err := cmp.Or(compareDigests(j.checks, up[i].digests, peer[i].digests, "peer"), compareDigests(j.checks, oneShotSeries[i].digests, peer[i].digests, "peer")); err != nil {
				return fmt.Errorf("%s: %w", s.title, err)
			}
			row.script, row.peer = j.script, peer[i].samples
		}
		report.rows = append(report.rows, row)
	}
	if j.tenfoldDirectory == "" {
		return nil
	}
	// The peers hold all of their input in memory, which ten times the rows would exhaust.
	if measured, err = h.runRounds(ctx, j, j.tenfoldDirectory, h.up); err != nil {
		return err
	}
	for i, large := range measured[0] {
		if actual, expected := large.digests[0].rowCount, 10*up[i].digests[0].rowCount; actual != expected {
			return fmt.Errorf("%s: ten times the input gave %d rows, expected %d", j.steps[i].title, actual, expected)
		}
		report.scalingRows = append(report.scalingRows, scalingRow{j.steps[i].title, up[i].samples, large.samples})
	}
	return nil
}

// prepareRunners creates the job's source table and, with an untimed run, each Waybill's home directory and waybill schema.
func (h *harness) prepareRunners(ctx context.Context, j job, runners ...*runner) error {
	tiny, err := newTinyInput().ensureDirectory(ctx, h.options)
	for _, r := range runners {
		if err == nil && j.needsSource {
			err = h.loadSource(ctx, r)
		}
		if err == nil && !r.isPeer {
			_, err = r.timeCommand(ctx, "run", "cars", tiny, "--schema", "warm_up")
		}
	}
	return err
}

// runRounds runs the whole job with each runner in every round, and returns a series for each runner and step.
func (h *harness) runRounds(ctx context.Context, j job, directory string, runners ...*runner) ([][]series, error) {
	measured := make([][]series, len(runners))
	for i := range measured {
		measured[i] = make([]series, len(j.steps))
	}
	for round := range h.repeats {
		for position := range runners {
			// Rotate the order, so that no runner always goes first.
			i := (round + position) % len(runners)
			if err := h.runSteps(ctx, runners[i], j, directory, measured[i]); err != nil {
				return nil, err
			}
		}
	}
	return measured, nil
}

// runSteps runs the job's steps with one runner, and appends the samples to measured.
func (h *harness) runSteps(ctx context.Context, r *runner, j job, directory string, measured []series) error {
	for i, step := range j.steps {
		if r.isPeer && step.peerPath == "" {
			continue
		}
		args, err := h.prepareStep(r, j, step, directory)
		if err != nil {
			return err
		}
		measurement, err := r.timeCommand(ctx, args...)
		if err == nil && measured[i].samples == nil {
			measured[i].digests, err = r.computeDigests(ctx, j.checks)
		}
		if err != nil {
			return err
		}
		measured[i].samples = append(measured[i].samples, measurement)
		logProgress("%-42s %-8s %7.2f s %6.0f MB", step.title, r.name, measurement.seconds, measurement.megabytes)
	}
	return r.startRound(ctx)
}

// prepareStep puts a step's files in place and into the page cache, and returns the runner's arguments.
func (h *harness) prepareStep(r *runner, j job, s step, directory string) (args []string, err error) {
	if s.reverted != "" {
		return []string{"revert", j.pipeline, "--schema", r.getSchema(), filepath.Join(r.directory, inboxDirectory, s.reverted)}, nil
	}
	if s.arrivals != nil {
		if err := deliverFiles(filepath.Join(directory, inboxDirectory), filepath.Join(r.directory, inboxDirectory), s.arrivals); err != nil {
			return nil, err
		}
		directory, s.paths = r.directory, []string{inboxDirectory}
	}
	if r.isPeer {
		return []string{filepath.Join(h.peersDirectory, j.script), filepath.Join(directory, s.peerPath), r.directory}, warmPageCache(directory, []string{s.peerPath})
	}
	args = []string{"run", j.pipeline, "--schema", r.getSchema()}
	for _, path := range s.paths {
		args = append(args, filepath.Join(directory, path))
	}
	return args, warmPageCache(directory, s.paths)
}

// warmPageCache reads a step's inputs, so that every runner finds them in the page cache.
func warmPageCache(directory string, paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(directory, path), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.Copy(io.Discard, file)
			return err
		}))
	}
	return err
}
