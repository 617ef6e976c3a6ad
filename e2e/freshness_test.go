package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/supervisor"
)

const freshnessScheduleID = "waybill:freshness"

// webhookCall is the body of one call.
type webhookCall struct {
	Text, Run       string
	Late, Recovered []struct{ Sender string }
}

// webhookRecorder is a webhook on loopback. While isFailing is set, it responds with an error and records nothing.
type webhookRecorder struct {
	isFailing    atomic.Bool
	failureCount atomic.Int64
	mutex        sync.Mutex
	calls        []webhookCall
}

func (env *testEnv) withWebhookRecorder() (*testEnv, *webhookRecorder) {
	recorder := &webhookRecorder{}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var call webhookCall
		if err := json.NewDecoder(request.Body).Decode(&call); err != nil || recorder.isFailing.Load() {
			recorder.failureCount.Add(1)
			response.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		recorder.mutex.Lock()
		defer recorder.mutex.Unlock()
		recorder.calls = append(recorder.calls, call)
	}))
	env.t.Cleanup(server.Close)
	return env.withVariables("WAYBILL_WEBHOOK_URL=" + server.URL), recorder
}

func (r *webhookRecorder) listCalls() []webhookCall {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.calls)
}

// buildDistantDeadline returns a monthly deadline at a minute, which does not pass during a test.
func buildDistantDeadline(minute int) string {
	return fmt.Sprintf("'%d 6 %d * *'", minute, (time.Now().Day()+10)%28+1)
}

// passDeadlines moves the recorded times of env's schema three months into the past.
func (env *testEnv) passDeadlines() {
	env.t.Helper()
	const shift = " - interval '3 months' WHERE schema_name = current_schema"
	env.queryRows("WITH rules AS (UPDATE waybill.freshness_rules SET since = since" + shift + ") UPDATE waybill.files SET fresh_at = fresh_at" + shift + " RETURNING id")
}

// listCheckOffsets returns the offsets of the hourly freshness checks, or nil if there is no schedule.
func (env *testEnv) listCheckOffsets(schedule client.ScheduleHandle) (offsets []time.Duration) {
	env.t.Helper()
	description, err := schedule.Describe(context.Background())
	if supervisor.IsNotFound(err) {
		return nil
	}
	env.requireNoError(err)
	for _, interval := range description.Schedule.Spec.Intervals {
		offsets = append(offsets, interval.Offset.Truncate(time.Minute))
	}
	return offsets
}

// runFreshnessCheck triggers the schedule, waits for the workflow that it then starts, and returns that workflow's history.
func (env *testEnv) runFreshnessCheck(temporal client.Client) string {
	env.t.Helper()
	ctx := context.Background()
	schedule, triggeredAt := temporal.ScheduleClient().GetHandle(ctx, freshnessScheduleID), time.Now()
	env.requireNoError(schedule.Trigger(ctx, client.ScheduleTriggerOptions{}))
	var started *client.ScheduleWorkflowExecution
	env.waitUntil("the schedule starts a check", func() bool {
		description, err := schedule.Describe(ctx)
		env.requireNoError(err)
		for _, action := range description.Info.RecentActions {
			if action.ActualTime.After(triggeredAt) {
				started = action.StartWorkflowResult
			}
		}
		return started != nil
	})
	env.requireNoError(temporal.GetWorkflow(ctx, started.WorkflowID, started.FirstExecutionRunID).Get(ctx, nil))
	return env.getDecodedHistory(started.WorkflowID)
}

func TestFreshnessScheduleReportsEachChangeOnce(t *testing.T) {
	t.Parallel()
	env, webhook := newStandaloneEnv(t).withWebhookRecorder()
	listenAddress := findFreeAddress(t)
	up := env.startUp("--verbose", "--listen", listenAddress)
	temporal := env.connectTemporal()
	schedule := temporal.ScheduleClient().GetHandle(t.Context(), freshnessScheduleID)
	writeDefinition := func(setting string) string {
		return env.writeFile("p.yaml", "name: stock\ntables:\n  stock: {key: [site, sku], complete_for: site, columns: {site: text, sku: text}"+setting+"}")
	}
	waitForOffsets := func(expected ...time.Duration) {
		t.Helper()
		env.waitUntil(fmt.Sprint("the checks are at ", expected), func() bool { return slices.Equal(env.listCheckOffsets(schedule), expected) })
	}
	env.writeFile("in/2026-11-01.csv", "site,sku\nPRIVATE-a,1\nPRIVATE-b,1\n")
	env.runPipeline(writeDefinition(", freshness: {deadline: "+buildDistantDeadline(7)+"}"), "in", "--dry-run")
	env.assertQueryResult("SELECT count(*) FROM waybill.freshness_rules", "0")
	env.runPipeline("p.yaml", "in")
	waitForOffsets(7 * time.Minute)
	env.assertEqual("schedule list", env.mustRunCommand("schedule", "list", "--json"), `{"schedules":[]}`+"\n")
	histories := env.runFreshnessCheck(temporal)
	env.assertEqual("calls before a deadline", webhook.listCalls(), nil)

	t.Log("both groups become late while the webhook is down")
	webhook.isFailing.Store(true)
	env.passDeadlines()
	env.mustRunCommand("schedule", "trigger", freshnessScheduleID)
	env.waitUntil("a call has failed", func() bool { return webhook.failureCount.Load() > 0 })
	webhook.isFailing.Store(false)
	histories += env.runFreshnessCheck(temporal)
	table := env.schema + ".stock"
	expected := []webhookCall{{Text: "Waybill: 2 senders became late: PRIVATE-a (" + table + "), PRIVATE-b (" + table + "). For details: waybill status",
		Late: []struct{ Sender string }{{"PRIVATE-a"}, {"PRIVATE-b"}}}}
	env.assertEqual("calls after a deadline", webhook.listCalls(), expected, cmpopts.EquateEmpty())

	t.Log("one group recovers")
	env.writeFile("in/2026-11-02.csv", "site,sku\nPRIVATE-a,1\n")
	run := env.runPipeline("p.yaml", "in")
	expected = append(expected, webhookCall{Text: "Waybill: 1 sender recovered: PRIVATE-a (" + table + "). For details: waybill status",
		Recovered: []struct{ Sender string }{{"PRIVATE-a"}}})
	env.assertEqual("calls after the run", webhook.listCalls(), expected, cmpopts.EquateEmpty())
	histories += env.getDecodedHistory(run.ID) + env.runFreshnessCheck(temporal)
	env.assertEqual("calls after another check", webhook.listCalls(), expected, cmpopts.EquateEmpty())
	env.assertContains(histories, `"late":2`, `"recovered":1`)
	if strings.Contains(histories+up.stderr.String(), "PRIVATE") {
		t.Error("a group's name is in a history or in the log")
	}
	formatLabels := func(sender string) string {
		return fmt.Sprintf(`{pipeline="stock",schema=%q,sender=%q,table="stock"} `, env.schema, sender)
	}
	loadedAt := decodeJSON[float64](env, env.queryText("SELECT floor(extract(epoch FROM min(fresh_at))) FROM waybill.files"))
	env.assertContains(env.httpGet(listenAddress+"/metrics"), "waybill_sender_late"+formatLabels("PRIVATE-a")+"0", "waybill_sender_late"+formatLabels("PRIVATE-b")+"1",
		"waybill_sender_last_delivery_timestamp_seconds"+formatLabels("PRIVATE-b")+fmt.Sprintln(loadedAt))

	t.Log("the schedule follows the definition")
	env.runPipeline(writeDefinition(", freshness: {deadline: "+buildDistantDeadline(15)+", timezone: Asia/Kolkata}"), "in")
	waitForOffsets(45 * time.Minute)
	env.runPipeline(writeDefinition(""), "in")
	waitForOffsets()
	env.assertEqual("calls after freshness is removed", webhook.listCalls(), expected, cmpopts.EquateEmpty())
}

func TestStatusListsWhatNeedsAPersonFirst(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	type senderState struct {
		Name                   string
		IsLate, HasDelivered   bool
		HeldFiles, OpenRejects int64
	}
	listSenders := func(status int, args ...string) (states []senderState) {
		t.Helper()
		output := env.runCommandWithStatus(status, append([]string{"status", "--json", "--schema", env.schema}, args...)...).stdout
		for _, s := range decodeJSON[struct{ Senders []freshness.Status }](env, output).Senders {
			states = append(states, senderState{s.Name, s.IsLate, s.LastDelivery != nil, s.HeldFiles, s.OpenRejects})
		}
		return states
	}
	const definition = "name: stock\ntables:\n  stock:\n    files: '{shop}/{as_of}.csv'\n    key: [shop, sku]\n    columns: {shop: text, sku: text, qty: integer}\n"
	env.writeFile("p.yaml", definition)
	env.assertContains(env.runCommandWithStatus(1, "status", "--schema", env.schema).stderr, "nothing has been loaded into the schema "+env.schema)
	env.writeFile("in/a/2026-11-01.csv", "sku,qty\nA,1\n")
	env.writeFile("in/b/2026-11-01.csv", "sku,qty\nA,2\nB,x\n")
	env.runPipeline("p.yaml", "in")
	env.assertEqual("without freshness", listSenders(0), []senderState{{"b", false, true, 0, 1}, {"a", false, true, 0, 0}})

	env.runPipeline(env.writeFile("p.yaml", definition+"    freshness: {deadline: "+buildDistantDeadline(0)+", senders: d, ignore: b}"), "in")
	env.passDeadlines()
	env.assertEqual("after a deadline", listSenders(3, "p.yaml"), []senderState{{"a", true, true, 0, 0}, {"d", true, false, 0, 0}, {"b", false, true, 0, 1}})
	env.writeFile("in/a/2026-11-02.csv", "sku,qty\nA,3\n")
	env.writeFile("in/c/2026-11-02.csv", "other,headers\n1,2\n")
	env.runPipelineWithStatus(3, "p.yaml", "in")
	env.assertEqual("with a held file", listSenders(3, "stock"),
		[]senderState{{"c", true, false, 1, 0}, {"d", true, false, 0, 0}, {"b", false, true, 0, 1}, {"a", false, true, 0, 0}})
	env.assertContains(env.runCommandWithStatus(3, "status", "--schema", env.schema).stdout, "2 late senders, 1 held file.", "late, held", "never")
	env.assertContains(env.runCommandWithStatus(3, "status").stdout, env.schema+".stock")
}

func TestWebhookOnLoadSkipsRunsThatLoadNothing(t *testing.T) {
	t.Parallel()
	env, webhook := newEnvWithDatabase(t).withWebhookRecorder()
	env.writeFile("p.yaml", "name: stock\ntables:\n  stock: {key: sku, columns: {sku: text}}")
	env.writeFile("in/a.csv", "sku\nA\nB\n")
	env.assertContains(env.withVariables("WAYBILL_WEBHOOK_ON_LOAD=often").runPipelineWithStatus(2, "p.yaml", "in").Error, `must be true or false, not "often"`)
	env = env.withVariables("WAYBILL_WEBHOOK_ON_LOAD=true")
	env.runPipeline("p.yaml", "in", "--dry-run")
	run := env.runPipeline("p.yaml", "in")
	env.runPipeline("p.yaml", "in")
	env.assertEqual("calls", webhook.listCalls(), []webhookCall{{Run: run.ID,
		Text: "Waybill run " + run.ID + " published: 2 read, 2 inserted, 0 updated, 0 removed, 0 rejected. For details: waybill runs " + run.ID}})
}
