package starter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/workflows"
)

// listedSchedule is one line of the list.
type listedSchedule struct {
	Name     string `json:"name"`
	Pipeline string `json:"pipeline"`
	When     string `json:"when"`
	// State is active, paused, or missing if Temporal does not have it.
	State      string    `json:"state"`
	Next       time.Time `json:"next,omitzero"`
	LastRun    string    `json:"last_run,omitempty"`
	LastResult string    `json:"last_result,omitempty"`
	// Definition is current, changed or unreadable, compared with the one that the schedule stored.
	Definition string `json:"definition"`
}

func (s listedSchedule) formatNextFiring() string {
	if s.Next.IsZero() {
		return s.State
	}
	return s.Next.Local().Format("2006-01-02 15:04:05 MST")
}

func (a *app) newScheduleListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "Show each schedule's next firing and last result, and whether its definition has changed",
		Example: "  waybill schedule list",
		Args:    requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			temporal, err := a.openTemporal(ctx, attachToUp)
			if err != nil {
				return err
			}
			jobs, err := a.store.ListScheduledJobs(ctx)
			if err != nil {
				return err
			}
			schedules := make([]listedSchedule, len(jobs))
			for i, job := range jobs {
				if schedules[i], err = a.describeSchedule(ctx, temporal, job); err != nil {
					return err
				}
			}
			switch {
			case a.json:
				return a.printJSON(map[string][]listedSchedule{"schedules": schedules})
			case len(schedules) == 0:
				printNotice("There are no schedules; 'waybill schedule create' creates one.")
			default:
				printSchedules(schedules)
				warnIfUpIsNotRunning(temporal)
			}
			return nil
		},
	}
	a.addJSONFlag(command)
	return command
}

func (a *app) describeSchedule(ctx context.Context, temporal *temporalClient, job store.Job) (listedSchedule, error) {
	listed := listedSchedule{Name: job.Name, Pipeline: job.Spec.Name, When: job.Schedule, State: "active", Definition: "current"}
	description, err := workflows.DescribeOwnSchedule(ctx, temporal.ScheduleClient().GetHandle(ctx, job.Name))
	switch {
	case isScheduleMissing(err):
		listed.State = "missing"
	case err != nil:
		return listed, err
	case description.Schedule.State.Paused:
		listed.State = "paused"
	case len(description.Info.NextActionTimes) > 0:
		listed.Next = description.Info.NextActionTimes[0]
	}

	if spec, _, err := a.loadDefinition(cmp.Or(job.File, job.Spec.Name)); err != nil {
		listed.Definition = "unreadable"
	} else if !equalSpecs(spec, job.Spec) {
		listed.Definition = "changed"
	}

	runs, err := a.store.ListRunSummaries(ctx, store.RunFilter{Job: job.Name, Limit: 1})
	if len(runs) > 0 {
		listed.LastRun, listed.LastResult = runs[0].ID, strings.ToLower(summary.SummarizeRun(runs[0]).Title)
	}
	return listed, err
}

// equalSpecs compares the stored form of two definitions.
func equalSpecs(x, y pipeline.Spec) bool {
	encodedX, _ := json.Marshal(x) // a Spec is plain data
	encodedY, _ := json.Marshal(y)
	return bytes.Equal(encodedX, encodedY)
}

func printSchedules(schedules []listedSchedule) {
	var result ledger.ResultSet
	for _, name := range []string{"name", "pipeline", "when", "next", "last result", "definition"} {
		result.Columns = append(result.Columns, ledger.Heading{Name: name})
	}
	for _, s := range schedules {
		if s.Definition == "changed" {
			s.Definition = "changed since; create it again"
		}
		result.Rows = append(result.Rows, []string{s.Name, s.Pipeline, s.When, s.formatNextFiring(), s.LastResult, s.Definition})
	}
	newPrinter().PrintResultSet(result)
}
