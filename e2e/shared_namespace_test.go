package e2e

import (
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
)

func TestSchedulesOfAnotherApplicationAreLeftAlone(t *testing.T) {
	t.Parallel()
	env, startTemporal := newEnvWithDatabase(t).withExternalTemporal(t)
	startTemporal()
	schedules := env.connectTemporal().ScheduleClient()
	createArgs := func(name string) []string {
		return append([]string{"schedule", "create", name, "--every", "8760h"}, env.writeSleepPipeline("0")...)
	}
	// Waybill has a job for this name, but its schedule was deleted in Temporal.
	env.mustRunCommand(createArgs("reused")...)
	env.requireNoError(schedules.GetHandle(t.Context(), "reused").Delete(t.Context()))

	names := []string{"nightly", "reused", freshnessScheduleID}
	describeAll := func() (states []string) {
		for _, name := range names {
			described, err := schedules.GetHandle(t.Context(), name).Describe(t.Context())
			env.requireNoError(err)
			env.assertEqual("paused, and firings", []any{described.Schedule.State.Paused, described.Info.NumActions}, []any{false, 0})
			states = append(states, described.Schedule.Action.(*client.ScheduleWorkflowAction).TaskQueue)
		}
		return states
	}
	for _, name := range names {
		_, err := schedules.Create(t.Context(), client.ScheduleOptions{ID: name,
			Spec:   client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: 8760 * time.Hour}}},
			Action: &client.ScheduleWorkflowAction{Workflow: "Invoice", TaskQueue: "billing", Args: []any{map[string]string{"job": name}}}})
		env.requireNoError(err)
	}

	env.assertContains(env.runCommandWithStatus(2, createArgs("nightly")...).stderr, "another application")
	for _, verb := range []string{"pause", "resume", "trigger", "delete"} {
		env.assertContains(env.runCommandWithStatus(2, "schedule", verb, "nightly").stderr, "another application")
	}
	env.assertEqual("listed schedules", decodeJSON[struct{ Schedules []listedSchedule }](env, env.mustRunCommand("schedule", "list", "--json")).Schedules,
		[]listedSchedule{{Name: "reused", State: "missing", Definition: "current"}})

	t.Log("a worker exports counters for the stored job, and has no freshness rule at first")
	listenAddress := findFreeAddress(t)
	worker := env.startWorker("--listen", listenAddress)
	env.assertContains(env.httpGet(listenAddress+"/metrics"), `waybill_runs_total{pipeline="sleep",status="failed"} 0`, `waybill_held_files_total{pipeline="sleep"} 0`,
		`waybill_rows_total{fate="rejected",pipeline="sleep",table="sleeps"} 0`, `waybill_step_seconds_count{outcome="failed",step="Upsert"} 0`)
	env.mustRunCommand("schedule", "delete", "reused")
	env.assertQueryResult("SELECT count(*) FROM waybill.jobs", "0")

	env.runPipeline(env.writeFile("p.yaml", `{name: fresh, tables: {t: {key: id, columns: {id: integer, note: text}, freshness: {deadline: "0 6 * * *"}}}}`),
		env.writeFile("t.csv", "id,note\n1,a\n"))
	env.waitUntil("the worker reports the conflict", func() bool {
		return strings.Contains(worker.stderr.String(), freshnessScheduleID+": another application")
	})
	env.assertEqual("task queues", describeAll(), []string{"billing", "billing", "billing"})
}
