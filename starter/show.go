package starter

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/pipeline"
)

func (a *app) newShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show PIPELINE",
		Short:   "Print a pipeline as YAML that runs as it is",
		Example: "  waybill show cars > my-cars.yaml",
		Args:    requireExactArgs("PIPELINE"),
		RunE: func(_ *cobra.Command, args []string) error {
			spec, _, err := a.loadDefinition(args[0])
			if err != nil {
				return err
			}
			text, err := pipeline.YAML(spec)
			if err != nil {
				return err
			}
			_, err = fmt.Print(text)
			return err
		},
	}
}
