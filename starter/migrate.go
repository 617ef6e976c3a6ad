package starter

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/migrations"
)

func (a *app) newMigrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "migrate",
		Short:   "Create or upgrade the waybill schema, as other commands do when they need to",
		Example: "  WAYBILL_DATABASE_URL=postgres://etl@db/warehouse waybill migrate",
		Args:    requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.openStore(command.Context()); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]int64{"schema_version": migrations.Latest()})
			}
			fmt.Printf("The waybill schema is at version %d.\n", migrations.Latest())
			return nil
		},
	}
	a.addJSONFlag(command)
	return command
}
