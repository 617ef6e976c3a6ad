package starter

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/starter/runclient"
)

func (a *app) newCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run and drop its staging data",
		Example: "  waybill cancel retail-20270104-093000-k3vq",
		Args:    requireExactArgs("RUN"),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, name := command.Context(), args[0]
			temporal, err := a.openTemporal(ctx, attachToAny)
			if err != nil {
				return err
			}
			runs := a.newRunClient(temporal)
			handle, err := runs.FindUnfinishedRun(ctx, name)
			if errors.Is(err, runclient.ErrUnknownRun) {
				return newUnknownRunError(name)
			} else if err != nil {
				return err
			}
			run, err := runs.CancelRun(ctx, handle)
			switch {
			case err != nil:
				return err
			case run.Published:
				printNotice("Run %s is stopped, but had already published its tables.", name)
			default:
				printNotice("Run %s is cancelled, and has published nothing.", name)
			}
			return nil
		},
	}
}
