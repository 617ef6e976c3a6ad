package starter

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/derive"
	"github.com/waybill-etl/waybill/internal/ledger"
)

func (a *app) newCheckCommand() *cobra.Command {
	var flags jobFlags
	command := &cobra.Command{
		Use:     "check FILE.yaml",
		Short:   "Check a definition, its SQL included, and draw its DAG",
		Example: "  waybill check shop.yaml",
		Args:    requireExactArgs("FILE.yaml"),
		RunE: func(command *cobra.Command, args []string) error {
			job, err := a.buildJob(args[0], nil, &flags)
			if err != nil {
				return err
			}
			var problems []error
			err = a.withRollback(command.Context(), func(tx pgx.Tx) (err error) {
				problems, err = derive.Check(command.Context(), tx, &job)
				return err
			})
			if err != nil {
				return err
			}
			for i, problem := range problems {
				problems[i] = fmt.Errorf("%s: %w", args[0], problem)
			}
			if len(problems) > 0 {
				return exitError{exitUsage, errors.Join(problems...)}
			}
			var steps []ledger.Step
			for _, node := range job.Graph().Nodes() {
				steps = append(steps, ledger.Step{Name: node.Name(), Needs: node.Needs})
			}
			newPrinter().PrintDAG(steps)
			printNotice("%s is valid, and PostgreSQL accepts its SQL.", args[0])
			return nil
		},
	}
	flags.addSchemaFlag(command)
	flags.addSetFlag(command)
	return command
}
