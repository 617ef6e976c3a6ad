// Package starter is Waybill's command line. A Go program that calls Main with
// its own pipelines gets all of it.
package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // a container may have no zone files

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/console"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/home"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/pipeline"
)

// Options lists a program's built-in pipelines and servers.
type Options struct {
	// Pipelines can be run by name, and extended in YAML.
	Pipelines []pipeline.Spec
	// Servers is embedded.Servers{}, or nil for a program that is always given
	// WAYBILL_DATABASE_URL and TEMPORAL_ADDRESS, and so need not link them.
	Servers home.Servers
}

// The exit statuses other than 0.
const (
	exitFailed = 1
	exitUsage  = 2
	exitHeld   = 3
)

// exitError carries an exit status. Its cause is nil if there is no message to print.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func newUsageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Main runs the command that the program's arguments give, and exits.
func Main(options Options) {
	// The first signal requests a graceful shutdown, and the second has its default effect.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	slog.SetDefault(slog.New(slog.DiscardHandler))

	a := &app{Options: options}
	command, err := a.newRootCommand().ExecuteContextC(ctx)
	a.close()
	os.Exit(a.reportError(command, err))
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "waybill",
		Short: "Files in, trusted PostgreSQL tables out, every row accounted for",
		Example: `  waybill demo
  waybill init orders.csv customers.xlsx > shop.yaml
  waybill run shop.yaml inbox/
  waybill sql "select * from shop.orders limit 5"`,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.argsParsed = true },
	}
	root.PersistentFlags().StringVar(&a.databaseURL, "database", "", "PostgreSQL `URL` (default $WAYBILL_DATABASE_URL, else a private cluster)")
	cobra.EnableCommandSorting = false
	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	loading := []*cobra.Command{a.newRunCommand(), a.newSQLCommand(), a.newStatusCommand(), a.newRunsCommand(), a.newDeliveriesCommand(), a.newAcceptCommand(), a.newRevertCommand(),
		a.newRejectsCommand(), a.newTraceCommand(), a.newCancelCommand()}
	if len(a.listDemoPipelines()) > 0 {
		loading = append([]*cobra.Command{a.newDemoCommand()}, loading...)
	}
	addGroup("Load and inspect:", loading...)
	addGroup("Define a pipeline:", a.newInitCommand(), a.newCheckCommand(), a.newShowCommand())
	addGroup("Operate:", a.newUpCommand(), a.newScheduleCommand(), a.newWorkerCommand(), a.newServeCommand(), a.newTokenCommand(), a.newMigrateCommand(), a.newVersionCommand())
	root.AddCommand(newStepCommand())
	return root
}

// reportError prints a command's error, and returns its exit status.
func (a *app) reportError(command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	exit, isExitError := errors.AsType[exitError](err)
	switch nonRetryable := fault.AsNonRetryable(err); {
	case isExitError:
	case !a.argsParsed:
		exit = exitError{exitUsage, fmt.Errorf("%s; see '%s --help'", strings.TrimSpace(err.Error()), command.CommandPath())}
	case errors.Is(err, context.Canceled):
		exit = exitError{exitFailed, errors.New("interrupted")}
	case nonRetryable != nil:
		exit = exitError{exitFailed, nonRetryable}
	default:
		exit = exitError{exitFailed, err}
	}
	if exit.cause == nil {
		return exit.status
	}
	lines := strings.Split(exit.Error(), "\n")
	for i, line := range lines {
		lines[i] = console.EscapeText(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(os.Stderr, "waybill: "+strings.Join(lines, "\n"))
	if a.json && !a.jsonPrinted {
		_ = a.printJSON(struct {
			Status ledger.Status `json:"status"`
			Error  string        `json:"error"`
		}{ledger.Failed, exit.Error()})
	}
	return exit.status
}
