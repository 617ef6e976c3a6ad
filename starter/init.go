package starter

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/infer"
)

func (a *app) newInitCommand() *cobra.Command {
	var flags readingFlags
	var timezone string
	command := &cobra.Command{
		Use:   "init PATH...",
		Short: "Read files and print a definition that loads them",
		Example: `  waybill init customers.csv orders.xlsx order_lines.csv > shop.yaml
  waybill init inbox/ --date-order dmy > shop.yaml`,
		Args: requireArgs("PATH"),
		RunE: func(command *cobra.Command, args []string) error {
			reading, err := flags.parseReading()
			if err != nil {
				return err
			}
			if _, err := time.LoadLocation(timezone); err != nil || timezone == "Local" {
				return newUsageError("--timezone must be a zone such as Europe/Paris, not %q", timezone)
			}
			paths, err := a.resolvePaths(args)
			if err != nil {
				return err
			}
			definition, err := infer.Definition(command.Context(), paths, infer.Options{
				Encoding: reading.Encoding, DateOrder: reading.DateOrder, Decimal: reading.Decimal, Timezone: timezone,
			})
			if err != nil {
				return err
			}
			_, err = fmt.Print(definition)
			return err
		},
	}
	flags.addReadingFlags(command)
	command.Flags().StringVar(&timezone, "timezone", "", "the `ZONE` of times that name none, which makes their columns timestamptz")
	return command
}
