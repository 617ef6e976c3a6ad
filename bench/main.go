// Command bench times Waybill and hand-written scripts alternately on one PostgreSQL server, checks
// that their results agree, and prints the medians as Markdown. It runs on Linux, from the
// repository's root directory:
//
//	go run ./bench --peers DIR --data DIR --tools DIR --python PATH --fim-python PATH
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

type options struct {
	peersDirectory, dataDirectory, toolsDirectory string
	python, fimPython                             string
	waybill, baseline                             string
	workDirectory                                 string
	jobs                                          []string
	repeats                                       int
	size                                          float64
	tenfold                                       bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:          "bench",
		Short:        "Time Waybill against hand-written scripts",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			return runBenchmark(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.peersDirectory, "peers", "", "`directory` of the scripts to compare with (required without --baseline)")
	flags.StringVar(&o.dataDirectory, "data", "", "`directory` of the data sets retail, sales and baskets (required)")
	flags.StringVar(&o.toolsDirectory, "tools", "", "`directory` of the input generators (required)")
	flags.StringVar(&o.python, "python", "python3", "Python `program` with polars, pandas, pyarrow, psycopg, sqlalchemy and pyfim")
	flags.StringVar(&o.fimPython, "fim-python", "", "Python `program` with pyfim 6.28, for the mining jobs (default: --python)")
	flags.StringVar(&o.waybill, "waybill", "", "the `program` to time (default: build it)")
	flags.StringVar(&o.baseline, "baseline", "", "another waybill `program` to compare with instead of the peers; omits the mining jobs")
	flags.StringVar(&o.workDirectory, "work", filepath.Join(os.TempDir(), "waybill-bench"), "`directory` that keeps the generated inputs")
	flags.StringSliceVar(&o.jobs, "jobs", listJobNames(), "the jobs to time")
	flags.IntVar(&o.repeats, "repeats", 5, "the number of rounds; 0 only generates the inputs")
	flags.Float64Var(&o.size, "size", 1, "fraction of the full inputs to use, for a quick trial")
	flags.BoolVar(&o.tenfold, "tenfold", false, "also time Waybill on ten times the rows")
	return cmd
}

func (o *options) validate() (err error) {
	if o.dataDirectory == "" || o.toolsDirectory == "" || o.peersDirectory == "" && o.baseline == "" {
		return errors.New("--data, --tools and either --peers or --baseline are required; see --help")
	}
	if o.baseline != "" && o.tenfold {
		return errors.New("--tenfold cannot be combined with --baseline")
	}
	if o.size <= 0 || o.size > 1 || o.repeats < 0 {
		return errors.New("--size must be over 0 and at most 1, and --repeats must not be negative")
	}
	for _, name := range o.jobs {
		if !slices.Contains(listJobNames(), name) {
			return fmt.Errorf("there is no job %q; choose from %s", name, strings.Join(listJobNames(), ", "))
		}
	}
	o.workDirectory, err = filepath.Abs(o.workDirectory)
	return err
}

func runBenchmark(ctx context.Context, o options) error {
	selectedJobs := slices.DeleteFunc(listJobs(), func(j job) bool {
		// The price lists' definition is with the peers.
		return !slices.Contains(o.jobs, j.name) || o.peersDirectory == "" && j.steps[0].arrivals != nil
	})
	// Generate all inputs first, so that their disk writes do not overlap with the timing.
	for i := range selectedJobs {
		if err := selectedJobs[i].generateInputs(ctx, o); err != nil {
			return err
		}
	}
	if o.repeats == 0 {
		return nil
	}
	var report results
	// Print the completed measurements after a failure too.
	defer func() { fmt.Print(report.formatMarkdown(o)) }()
	if len(selectedJobs) > 0 {
		if err := timeJobs(ctx, o, selectedJobs, &report); err != nil {
			return err
		}
	}
	// The mining jobs run in this process, so they cannot time another binary.
	for _, j := range miningJobs {
		if slices.Contains(o.jobs, j.name) && o.baseline == "" {
			if err := timeMining(ctx, o, j, &report); err != nil {
				return err
			}
		}
	}
	return nil
}

func logProgress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
