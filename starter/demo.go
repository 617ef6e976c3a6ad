package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/sample"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/workflows"
)

const demoDirectory = "waybill-demo"

const demoAdvice = `The samples are in %[1]s, and the reports in %[2]s/demo_*/report.html. Try next:

  # see it all in the web console: open the first link that this prints
  %[3]s up
  # which feeds came, and which one is held
  %[3]s deliveries cars --schema demo_cars
  # one car's prices, with the late feed at its date, and the stock on an earlier day
  %[3]s sql "select * from demo_cars.price_history where vin like '%%003000' order by valid_from"
  %[3]s sql "select count(*) from demo_cars.dealer_data_as_of('2025-12-09')"
  # who has gone silent
  %[3]s sql "select * from demo_cars.silent_dealerships"
  # see what the held feed would do, then dismiss it
  %[3]s accept cars %[1]s/cars/2025-12-11/provider2/dealership6.csv --schema demo_cars --dry-run
  %[3]s revert cars %[1]s/cars/2025-12-11/provider2/dealership6.csv --schema demo_cars --reason incomplete
  # inspect other results, and the rows that were rejected
  %[3]s sql "select * from demo_retail.rules"
  %[3]s rejects cars --schema demo_cars
  # send the missing orders, and see their lines adopted
  %[3]s run procurement %[1]s/procurement-late --schema demo_procurement
  # start a pipeline of your own
  %[3]s init YOUR-FILES > mine.yaml
`

// carNightCaptions describe the feeds that sample.WriteCarNight writes.
var carNightCaptions = [sample.CarNightCount]string{
	"twelve dealerships list their stock",
	"prices fall and cars are sold; dealership 3 sends nothing",
	"dealership 3 is back",
	"dealership 3's feed of night 2 arrives late, and dealership 6 lists only five cars",
}

// listDemoPipelines lists the pipelines of this program for which there are samples, in the order of the demo.
func (a *app) listDemoPipelines() []string {
	return slices.DeleteFunc([]string{"sales", "procurement", "retail", "cars"}, func(name string) bool {
		return !slices.ContainsFunc(a.Pipelines, func(spec pipeline.Spec) bool { return spec.Name == name })
	})
}

func (a *app) newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Run the built-in pipelines on generated samples, in demo_* schemas",
		Example: "  waybill demo",
		Args:    requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := sample.Write(demoDirectory); err != nil {
				return fmt.Errorf("cannot write the samples: %w", err)
			}
			if err := a.runDemo(command.Context()); err != nil {
				return err
			}
			fmt.Printf(demoAdvice, demoDirectory, store.DefaultOutputDirectory, filepath.Base(os.Args[0]))
			return nil
		},
	}
}

func (a *app) runDemo(ctx context.Context) error {
	r, err := a.newRunner(ctx, workflows.TaskQueue)
	if err != nil {
		return err
	}
	defer r.waitForOtherRuns(ctx)
	for _, name := range a.listDemoPipelines() {
		if name == "cars" {
			err = r.runCarNights(ctx)
		} else {
			err = r.runSample(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runCarNights adds each night's feeds to the inbox of cars, and loads them.
func (r *runner) runCarNights(ctx context.Context) error {
	for nightIndex, caption := range carNightCaptions {
		if err := sample.WriteCarNight(demoDirectory, nightIndex); err != nil {
			return fmt.Errorf("cannot write the samples: %w", err)
		}
		fmt.Printf("Night %d of %d: %s.\n", nightIndex+1, len(carNightCaptions), caption)
		if err := r.runSample(ctx, "cars"); err != nil {
			return err
		}
	}
	return nil
}

// runSample runs a pipeline on its sample directory and prints the run. A held file is part of the demo, and no error.
func (r *runner) runSample(ctx context.Context, name string) error {
	job, err := r.buildJob(name, []string{filepath.Join(demoDirectory, name)}, &jobFlags{schema: "demo_" + name})
	if err != nil {
		return err
	}
	run, err := r.runJob(ctx, job)
	if err != nil {
		return err
	}
	newPrinter().PrintRun(run)
	fmt.Println()
	if run.Status == ledger.Succeeded {
		return nil
	}
	return getExitError(run)
}
