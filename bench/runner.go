package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// stdoutFile is the file in a runner's directory that holds the standard output of its latest run.
const stdoutFile = "stdout"

// runner is one way to execute a job: Waybill with `up`, one-shot Waybill, or the peer. Each has its
// own directory and database.
type runner struct {
	name      string
	isPeer    bool
	program   string
	directory string
	// databaseURL is empty for a Waybill that starts its private PostgreSQL.
	databaseURL string
	db          *pgx.Conn
	// serverPID is the `waybill up` that does the work, or 0.
	serverPID int
	// round numbers the schema, so that each round starts without stored state.
	round int
}

// sample is the duration and peak memory of one run.
type sample struct{ seconds, megabytes float64 }

func (r *runner) getSchema() string { return fmt.Sprint("round_", r.round) }

func (r *runner) buildCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, args...)
	// Remove the caller's settings, which would point Waybill at other servers.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "WAYBILL_") || strings.HasPrefix(v, "TEMPORAL_") || strings.HasPrefix(v, "PG")
	})
	if r.isPeer {
		cmd.Env = append(cmd.Env, "DATABASE_URL="+r.databaseURL)
	} else {
		cmd.Dir, cmd.Env = r.directory, append(cmd.Env, "WAYBILL_DATABASE_URL="+r.databaseURL, "WAYBILL_HOME="+r.getHome())
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	return cmd
}

func (r *runner) getHome() string { return filepath.Join(r.directory, "home") }

// timeCommand measures the runner's program from start to exit.
func (r *runner) timeCommand(ctx context.Context, args ...string) (sample, error) {
	// Exclude the vacuum and checkpoint work of earlier runs from this measurement.
	for _, statement := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		if _, err := r.db.Exec(ctx, statement); err != nil {
			return sample{}, err
		}
	}
	if r.serverPID != 0 {
		if err := resetPeakMemory(r.serverPID); err != nil {
			return sample{}, err
		}
	}
	var stdout, stderr bytes.Buffer
	cmd := r.buildCommand(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s%s", cmd, err, &stderr, &stdout)
	}
	measurement := sample{time.Since(start).Seconds(), convertToMegabytes(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)}
	var err error
	if r.serverPID != 0 {
		measurement.megabytes, err = readPeakMemory(r.serverPID)
	}
	return measurement, errors.Join(err, os.WriteFile(filepath.Join(r.directory, stdoutFile), stdout.Bytes(), 0o644))
}

// startRound drops the runner's tables and its inbox, and selects the next round's schema.
func (r *runner) startRound(ctx context.Context) error {
	drop := "DROP SCHEMA IF EXISTS " + r.getSchema() + " CASCADE"
	if r.isPeer {
		drop = "DROP TABLE IF EXISTS peer_prices, peer_price_history, peer_lines, peer_dealer_data, peer_retail_sales"
	}
	r.round++
	_, err := r.db.Exec(ctx, drop+"; SET search_path = "+r.getSchema()+", public")
	return errors.Join(err, os.RemoveAll(filepath.Join(r.directory, inboxDirectory)))
}

// resetPeakMemory resets the peak resident set size (VmHWM) of the process.
func resetPeakMemory(pid int) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
}

func readPeakMemory(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	return convertToMegabytes(kibibytes), err
}

func convertToMegabytes(kibibytes int64) float64 { return float64(kibibytes) * 1024 / 1e6 }
