package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/cluster"
	"github.com/waybill-etl/waybill/internal/home"
)

//go:embed lines.yaml
var linesYAML []byte

// harness is the servers and directories of one benchmark. close removes everything but the inputs.
type harness struct {
	options
	directory string
	postgres  *cluster.Cluster
	up        *runner
	// With --baseline, baselineUp is set instead of oneShot and peer.
	oneShot, peer, baselineUp *runner
	closers                   []func() error
}

func (h *harness) open(ctx context.Context) (err error) {
	if h.directory, err = os.MkdirTemp(h.workDirectory, "run-"); err != nil {
		return err
	}
	h.onClose(func() error { return os.RemoveAll(h.directory) })
	waybill, err := h.resolveBinary(ctx)
	if err != nil {
		return err
	}
	if h.postgres, err = openPostgreSQL(ctx, filepath.Join(h.directory, "postgres")); err != nil {
		return err
	}
	h.onClose(h.postgres.Close)
	if h.up, err = h.startUp(ctx, "up", waybill); err != nil {
		return err
	}
	if h.baseline != "" {
		baseline, err := findProgram(h.baseline)
		if err != nil {
			return err
		}
		h.baselineUp, err = h.startUp(ctx, "baseline", baseline)
		return err
	}
	h.oneShot = &runner{name: "once", program: waybill}
	h.peer = &runner{name: "peer", program: h.python, isPeer: true}
	return errors.Join(h.provisionRunner(ctx, h.oneShot), h.provisionRunner(ctx, h.peer))
}

// openPostgreSQL starts a private cluster, but with PostgreSQL's default wal_level, under which no write skips the log.
func openPostgreSQL(ctx context.Context, directory string) (*cluster.Cluster, error) {
	postgres, err := cluster.Open(ctx, directory)
	if err != nil {
		return nil, err
	}
	admin, err := pgx.Connect(ctx, postgres.URL())
	if err == nil {
		_, err = admin.Exec(ctx, "ALTER SYSTEM SET wal_level = replica")
		admin.Close(ctx)
	}
	if err := errors.Join(err, postgres.Close()); err != nil {
		return nil, err
	}
	return cluster.Open(ctx, directory)
}

func (h *harness) onClose(closer func() error) { h.closers = append(h.closers, closer) }

func (h *harness) close() (err error) {
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// findProgram returns an absolute path, because each runner has its own working directory.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (h *harness) resolveBinary(ctx context.Context) (string, error) {
	if h.waybill != "" {
		return findProgram(h.waybill)
	}
	logProgress("building waybill")
	path := filepath.Join(h.directory, "waybill")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/waybill-etl/waybill").CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build waybill: %w\n%s", err, out)
	}
	return path, nil
}

// provisionRunner creates a runner's directory and database.
func (h *harness) provisionRunner(ctx context.Context, r *runner) error {
	r.directory = filepath.Join(h.directory, r.name)
	if err := errors.Join(os.Mkdir(r.directory, 0o700), os.WriteFile(filepath.Join(r.directory, linesDefinition), linesYAML, 0o644)); err != nil {
		return err
	}
	if h.peersDirectory != "" {
		if err := writePriceDefinitions(h.peersDirectory, r.directory); err != nil {
			return err
		}
	}
	admin, err := pgx.Connect(ctx, h.postgres.URL())
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	if _, err := admin.Exec(ctx, "CREATE DATABASE "+r.name); err != nil {
		return err
	}
	address, err := url.Parse(h.postgres.URL())
	if err != nil {
		return err
	}
	address.Scheme, address.Path = "postgresql", "/"+r.name // SQLAlchemy accepts only the longer scheme
	r.databaseURL = address.String()
	// The same query reads another schema in each round, so it must not be cached.
	if r.db, err = pgx.Connect(ctx, r.databaseURL+"&default_query_exec_mode=describe_exec"); err != nil {
		return err
	}
	h.onClose(func() error { return r.db.Close(context.WithoutCancel(ctx)) })
	return r.startRound(ctx)
}

// startUp provisions a runner, starts its `waybill up` and returns once that accepts runs.
func (h *harness) startUp(ctx context.Context, name, program string) (*runner, error) {
	r := &runner{name: name, program: program}
	if err := h.provisionRunner(ctx, r); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	server := r.buildCommand(ctx, "up", "--ui-port", "0")
	var output []byte
	var failure error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		output, failure = server.CombinedOutput()
	}()
	h.onClose(func() error { stop(); <-exited; return nil })
	for serverHome := (&home.Home{Dir: r.getHome()}); ; {
		if service, ok := serverHome.Announced(); ok {
			r.serverPID = service.PID
			return r, nil
		}
		select {
		case <-exited:
			return nil, fmt.Errorf("%s up did not start: %w\n%s", program, errors.Join(failure, ctx.Err()), output)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// loadSource creates the sales job's source table in a runner's database.
func (h *harness) loadSource(ctx context.Context, r *runner) error {
	file, err := os.Open(filepath.Join(h.dataDirectory, "sales", "grocery_sales.csv"))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = r.db.Exec(ctx, `DROP TABLE IF EXISTS public.grocery_sales; CREATE TABLE public.grocery_sales
		(index integer, "Store_ID" integer, "Date" date, "Dept" integer, "Weekly_Sales" double precision)`)
	if err == nil {
		_, err = r.db.PgConn().CopyFrom(ctx, file, "COPY public.grocery_sales FROM STDIN (FORMAT csv, HEADER)")
	}
	return err
}
