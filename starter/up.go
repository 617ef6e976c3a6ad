package starter

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) newUpCommand() *cobra.Command {
	var flags serviceFlags
	var uploads uploadFlags
	var port, consolePort int
	command := &cobra.Command{
		Use:   "up",
		Short: "Keep the servers, a worker, the schedules, the console and the web UI running",
		Long: `Run the embedded servers, a worker, the web console and the Temporal web UI until a signal
arrives. Other commands attach to it, and so start faster and run concurrently.`,
		Example: `  waybill up
  WAYBILL_WEBHOOK_URL=https://chat.example/hook waybill up --ui-port 8080`,
		Args: requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error {
			if usesExternalTemporal() || a.Servers == nil {
				return newUsageError("up runs an embedded Temporal; with a cluster of your own, use 'waybill worker'")
			}
			limits, err := uploads.parseLimits()
			if err != nil {
				return err
			}
			// A second instance, which needs another --ui-port, must not fail on the console's default port.
			if command.Flags().Changed("ui-port") && !command.Flags().Changed("console-port") {
				consolePort = 0
			}
			ctx := command.Context()
			temporal, err := a.openTemporal(ctx, attachToNone)
			if err != nil {
				return err
			}
			temporal.service.UIToken = rand.Text()
			ui, err := a.Servers.UI(ctx, a.home.GetTemporalDir(), temporal.service, port)
			if err != nil {
				return err
			}
			a.onClose(ui.Stop)
			return a.runWorker(ctx, temporal, flags, func() error {
				temporal.service.Up, temporal.service.UI = true, ui.Address()
				if err := a.home.Announce(temporal.service); err != nil {
					return err
				}
				consoleLink, err := a.startOwnConsole(ctx, consolePort, temporal, limits)
				if err != nil {
					return err
				}
				// A configured URL may hold a password, and is known to whoever configured it.
				database := `"$WAYBILL_DATABASE_URL"`
				if a.cluster != nil {
					database = quoteForShell(a.cluster.URL())
				}
				_, err = fmt.Printf("Console   %s\nWeb UI    %s\nTemporal  %s  (temporal --config-file %s workflow list)\nDatabase  psql %s\nWaybill is up. Ctrl-C stops it.\n",
					consoleLink, temporal.service.FormatLoginURL("/"), temporal.service.Temporal, quoteForShell(a.home.GetClientConfigPath()), database)
				return err
			})
		},
	}
	command.Flags().IntVar(&port, "ui-port", 8233, "the loopback `PORT` of the web UI; 0 for any that is free")
	command.Flags().IntVar(&consolePort, "console-port", defaultConsolePort, "the loopback `PORT` of the console; 0 for any that is free, which is the default with --ui-port")
	uploads.addFlags(command)
	a.addServiceFlags(command, &flags)
	return command
}

func quoteForShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
