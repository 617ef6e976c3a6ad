package starter

import (
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

func (a *app) newRunsCommand() *cobra.Command {
	var filter store.RunFilter
	command := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List the latest runs, or show one with its steps",
		Example: `  waybill runs
  waybill runs retail-20270104-093000-k3vq`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.openStore(command.Context()); err != nil {
				return err
			}
			if len(args) == 1 {
				filter.Name = args[0]
			}
			runs, err := a.store.ListRunSummaries(command.Context(), filter)
			switch {
			case err != nil:
				return err
			case filter.Name == "" && a.json:
				return a.printJSON(map[string][]ledger.Run{"runs": runs})
			case filter.Name == "" && len(runs) == 0:
				printNotice("There has been no run yet.")
			case filter.Name == "":
				newPrinter().PrintRuns(runs)
			case len(runs) == 0:
				return newUnknownRunError(filter.Name)
			case a.json:
				return a.printJSON(runs[0])
			default:
				newPrinter().PrintRunDetail(runs[0])
			}
			return nil
		},
	}
	command.Flags().IntVar(&filter.Limit, "limit", 20, "list at most `N` runs; 0 for all")
	a.addJSONFlag(command)
	return command
}

func newUnknownRunError(name string) error {
	return newUsageError("no run named %q has begun; 'waybill runs' lists them", name)
}
