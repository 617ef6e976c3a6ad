package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/console"
	"github.com/waybill-etl/waybill/internal/home"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/workers"
)

// app holds the state that the commands share: common flags and open connections.
type app struct {
	// otherWorkerError, if set, says why only a worker in this process can execute the job.
	otherWorkerError error
	Options
	databaseURL string
	json        bool
	// slots sizes the pool, for a command that may run a worker.
	slots int

	// argsParsed is set once the command line is valid, and jsonPrinted once the --json object is written.
	argsParsed, jsonPrinted bool

	home    *home.Home
	cluster home.Database
	store   *store.Store
	closers []func()
}

func (a *app) onClose(closer func()) { a.closers = append(a.closers, closer) }

func (a *app) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

func (a *app) openHome() (err error) {
	if a.home == nil {
		a.home, err = home.Open()
	}
	return err
}

// openPool opens the configured database, or else the private cluster.
func (a *app) openPool(ctx context.Context) (*pgxpool.Pool, error) {
	if a.databaseURL = cmp.Or(a.databaseURL, os.Getenv("WAYBILL_DATABASE_URL")); a.databaseURL == "" {
		if a.Servers == nil {
			return nil, newUsageError("this program has no PostgreSQL of its own; set WAYBILL_DATABASE_URL")
		}
		err := a.openHome()
		if err == nil {
			a.cluster, err = a.Servers.Postgres(ctx, filepath.Join(a.home.Dir, "postgres"))
		}
		if err != nil {
			return nil, err
		}
		a.onClose(func() {
			if err := a.cluster.Close(); err != nil {
				printNotice("cannot stop the private PostgreSQL: %v", err)
			}
		})
		a.databaseURL = a.cluster.URL()
	}
	// The pool opens connections on demand.
	pool, err := pg.Connect(ctx, a.databaseURL, workers.GetPoolSize(cmp.Or(a.slots, workers.GetDefaultSlots())))
	if err == nil {
		// Closing the pool would wait for steps that outlasted the worker's drain timeout.
		a.onClose(pool.Reset)
	}
	return pool, err
}

// openStore connects, and brings the waybill schema up to date.
func (a *app) openStore(ctx context.Context) error {
	if a.store != nil {
		return nil
	}
	pool, err := a.openPool(ctx)
	if err != nil {
		return err
	}
	a.store = &store.Store{Pool: pool}
	return migrations.Apply(ctx, pool)
}

// withRollback calls read in a transaction that is then rolled back.
func (a *app) withRollback(ctx context.Context, read func(pgx.Tx) error) error {
	if err := a.openStore(ctx); err != nil {
		return err
	}
	tx, err := a.store.Pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	return read(tx)
}

func (a *app) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
}

func (a *app) printJSON(value any) error {
	a.jsonPrinted = true
	encoder := json.NewEncoder(newDataWriter())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// newDataWriter returns standard output for text that may contain control codes.
func newDataWriter() io.Writer { return console.NewDataWriter(os.Stdout) }

func newPrinter() *console.Printer { return console.New(os.Stdout) }

// printNotice writes a message that is not part of the result to standard error.
func printNotice(format string, args ...any) {
	fmt.Fprintln(os.Stderr, console.EscapeText(fmt.Sprintf(format, args...)))
}
