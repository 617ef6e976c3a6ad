package starter

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/review"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/suggest"
)

func (a *app) newDeliveriesCommand() *cobra.Command {
	var flags jobFlags
	var filter store.DeliveryFilter
	var contentID int64
	command := &cobra.Command{
		Use:   "deliveries PIPELINE",
		Short: "List the files that were received, or retrieve the bytes of one",
		Long:  "List the newest deliveries of a pipeline. The view waybill.deliveries has them all, for SQL.",
		Example: `  waybill deliveries supply.yaml --status held
  waybill deliveries supply.yaml --sender acme --json
  waybill deliveries supply.yaml --get 412 > stock.csv`,
		Args: requireExactArgs("PIPELINE"),
		RunE: func(command *cobra.Command, args []string) error {
			if filter.Status != "" && !slices.Contains(delivery.Statuses, filter.Status) {
				return newUsageError("--status must be loaded, pending, held, superseded or reverted, not %q", filter.Status)
			}
			if filter.Limit < 0 {
				return newUsageError("--limit must not be negative")
			}
			if a.json && !command.Flags().Changed("limit") {
				filter.Limit = 0
			}
			ctx := command.Context()
			job, err := a.getLoadedJob(ctx, args[0], &flags)
			if err != nil {
				return err
			}
			filter.Schema = job.Schema
			return a.withRollback(ctx, func(tx pgx.Tx) error {
				if command.Flags().Changed("get") {
					return classifyTargetError(review.WriteContent(ctx, tx, newDataWriter(), job.Schema, contentID))
				}
				return a.printDeliveries(ctx, tx, filter)
			})
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&filter.Sender, "sender", "", "list only the deliveries of the sender `NAME`")
	command.Flags().StringVar((*string)(&filter.Status), "status", "", "list only those with `STATUS`: loaded, pending, held, superseded or reverted")
	command.Flags().IntVar(&filter.Limit, "limit", 30, "list the newest `N`; 0 for all, which is the default with --json")
	command.Flags().BoolVar(&a.json, "json", false, "print a JSON list of the rows of waybill.deliveries")
	command.Flags().Int64Var(&contentID, "get", 0, "write the original bytes of delivery `ID` to standard output")
	flags.addSchemaFlag(command)
	for _, name := range []string{"sender", "status", "limit", "json"} {
		command.MarkFlagsMutuallyExclusive("get", name)
	}
	return command
}

func (a *app) printDeliveries(ctx context.Context, tx pgx.Tx, filter store.DeliveryFilter) error {
	rows, totalCount, err := store.ListDeliveryRows(ctx, tx, filter)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(rows)
	case len(rows) == 0:
		if err := requireKnownSender(ctx, tx, filter.Schema, filter.Sender); err != nil {
			return err
		}
		printNotice("%s has no %s.", filter.Schema, strings.TrimSpace(string(filter.Status)+" deliveries"+formatSenderSuffix(filter.Sender)))
		return nil
	}
	newPrinter().PrintDeliveries(rows)
	if omittedCount := totalCount - int64(len(rows)); omittedCount > 0 {
		printNotice("Left out the %d oldest of %d deliveries; --limit 0 lists all.", omittedCount, totalCount)
	}
	return nil
}

func formatSenderSuffix(sender string) string {
	if sender == "" {
		return ""
	}
	return " from " + sender
}

// requireKnownSender fails if sender is set, and has no delivery in schema.
func requireKnownSender(ctx context.Context, tx pgx.Tx, schema, sender string) error {
	if sender == "" {
		return nil
	}
	senders, err := store.ListSenders(ctx, tx, schema)
	if err != nil || slices.Contains(senders, sender) {
		return err
	}
	return newUsageError("%s has no delivery from the sender %q%s", schema, sender, suggest.FormatHint(sender, senders))
}
