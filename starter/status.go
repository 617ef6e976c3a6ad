package starter

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/store"
)

func (a *app) newStatusCommand() *cobra.Command {
	var flags jobFlags
	command := &cobra.Command{
		Use:   "status [PIPELINE]",
		Short: "Show each sender's last delivery, and who is late or has held files",
		Long: `Show the senders of one pipeline, or of all. Those that need a person come first.
Deadlines are those of the definition that was last run. The exit status is 3 if
a sender is late or has a held file.`,
		Example: `  waybill status
  waybill status supply.yaml --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, filter := command.Context(), store.SenderFilter{Schema: flags.schema, CountsRejects: true}
			if len(args) == 1 {
				job, err := a.getLoadedJob(ctx, args[0], &flags)
				if err != nil {
					return err
				}
				filter.Pipeline, filter.Schema = job.Spec.Name, job.Schema
			}
			return a.withRollback(ctx, func(tx pgx.Tx) error { return a.printStatuses(ctx, tx, filter) })
		},
	}
	a.addJSONFlag(command)
	flags.addSchemaFlag(command)
	command.Flags().Lookup("schema").Usage = "show only the PostgreSQL schema `NAME` (default PIPELINE's name, else all)"
	return command
}

func (a *app) printStatuses(ctx context.Context, tx pgx.Tx, filter store.SenderFilter) error {
	statuses, err := store.ListSenderStatuses(ctx, tx, filter)
	switch {
	case err != nil:
		return err
	case len(statuses) == 0 && filter.Schema != "":
		return fmt.Errorf("nothing %shas been loaded into the schema %s", formatPipelinePrefix(filter.Pipeline), filter.Schema)
	case a.json:
		err = a.printJSON(struct {
			Senders []freshness.Status `json:"senders"`
		}{statuses})
	case len(statuses) == 0:
		printNotice("Nothing has been loaded yet.")
	default:
		newPrinter().PrintStatuses(statuses)
		if first := statuses[0]; first.HeldFiles > 0 {
			printNotice("For the causes: waybill deliveries %s --schema %s --status held", first.Pipeline, first.Schema)
		}
	}
	if err == nil && slices.ContainsFunc(statuses, freshness.Status.NeedsAttention) {
		return exitError{status: exitHeld}
	}
	return err
}

func formatPipelinePrefix(pipelineName string) string {
	if pipelineName == "" {
		return ""
	}
	return "of the pipeline " + pipelineName + " "
}
