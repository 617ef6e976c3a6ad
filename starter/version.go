package starter

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/migrations"
)

func (a *app) newVersionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  waybill version --json",
		Args:    requireExactArgs(),
		RunE: func(*cobra.Command, []string) error {
			info := struct {
				Version string `json:"version"`
				Go      string `json:"go"`
				Schema  int64  `json:"schema_version"`
			}{getVersion(), runtime.Version(), migrations.Latest()}
			if a.json {
				return a.printJSON(info)
			}
			fmt.Printf("waybill %s (%s, schema version %d)\n", info.Version, info.Go, info.Schema)
			return nil
		},
	}
	a.addJSONFlag(command)
	return command
}

// getVersion returns the version of this module, which in a Go user's program is a dependency.
func getVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range slices.Concat([]*debug.Module{&build.Main}, build.Deps) {
			if module.Path == "github.com/waybill-etl/waybill" {
				return module.Version
			}
		}
	}
	return "(unknown)"
}
