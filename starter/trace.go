package starter

import (
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/internal/trace"
)

func (a *app) newTraceCommand() *cobra.Command {
	var flags jobFlags
	command := &cobra.Command{
		Use:   "trace PIPELINE KEY...",
		Short: "Show a row's status, source, values and versions",
		Long: `Find a row by its key in every table of a pipeline: loaded, removed, orphaned or
rejected. Give the values of a composite key in order, or only some of them. A table
without a key is searched by its first column.`,
		Example: `  waybill trace cars 00001 1HGCM82633A004352
  waybill trace procurement 4500012345-2`,
		Args: requireArgs("PIPELINE", "KEY"),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			job, err := a.getLoadedJob(ctx, args[0], &flags)
			if err != nil {
				return err
			}
			return a.withRollback(ctx, func(tx pgx.Tx) error {
				rows, err := trace.FindRows(ctx, tx, table.All(&job.Spec, job.Schema), args[1:], math.MaxInt)
				switch {
				case err != nil:
					return err
				case len(rows) == 0:
					return fmt.Errorf("no row in %s has the key %s: it was never sent, or was filtered out, replaced, or in a file that is held or reverted", job.Schema, strings.Join(args[1:], ", "))
				case a.json:
					return a.printJSON(map[string][]trace.Row{"rows": rows})
				}
				if newPrinter().PrintTrace(rows); len(rows) >= trace.MaxRows {
					printNotice("At most %d rows of each kind are shown for a table.", trace.MaxRows)
				}
				return nil
			})
		},
	}
	flags.addSchemaFlag(command)
	a.addJSONFlag(command)
	return command
}
