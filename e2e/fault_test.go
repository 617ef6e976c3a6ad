package e2e

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
)

var (
	faultCount = flag.Int("faults", 0, "how many faults to inject into running runs (default one of each kind)")
	faultName  = flag.String("fault", "", "inject only the kinds of fault whose names match this regular expression")
	faultSeed  = flag.Uint64("seed", 1, "the random seed of the injection times")
)

// TestFaultsLoseNothing injects faults at random times, and compares the result with that of a run without faults.
func TestFaultsLoseNothing(t *testing.T) {
	t.Parallel()
	h := newFaultHarness(t)
	defer func() {
		if t.Failed() {
			h.logServers(t)
		}
	}()
	random, namePattern := rand.New(rand.NewPCG(*faultSeed, 0)), regexp.MustCompile(*faultName)
	kinds := slices.DeleteFunc(h.listFaults(), func(f fault) bool { return !namePattern.MatchString(f.name) })
	if len(kinds) == 0 {
		t.Fatalf("no kind of fault matches -fault %q", *faultName)
	}
	outcomes := map[string]int{}
	for injectedCount, attemptCount := 0, 0; injectedCount < max(*faultCount, len(kinds)) && !t.Failed(); attemptCount++ {
		if attemptCount > 10*injectedCount+10 {
			t.Fatal("too many runs finished before their fault was injected")
		}
		kind := kinds[injectedCount%len(kinds)]
		if phase := findTransferPhase(kind); phase != "" {
			outcome, wasRunning := h.injectTransferFault(kind, phase, fmt.Sprint(attemptCount), random)
			if t.Logf("%s: %s (running %t)", kind.name, outcome, wasRunning); wasRunning {
				injectedCount++
				outcomes[kind.name+": "+outcome]++
			}
			continue
		}
		scenario := faultScenarios[(injectedCount/len(kinds)+injectedCount%len(kinds)+int(*faultSeed))%len(faultScenarios)]
		delay := time.Duration(random.Float64() * float64(h.getBaseline(scenario, inputChange{}).duration))
		started := time.Now()
		trial := h.newTrial(kind, fmt.Sprint(attemptCount), scenario)
		outcome, wasRunning := trial.injectFault(delay)
		if wasRunning {
			injectedCount++
			outcomes[kind.name+": "+outcome]++
		}
		t.Logf("%s, %v into the %s: %s (running %t; the trial took %.1f s)", kind.name, delay.Round(time.Millisecond), scenario.name, outcome, wasRunning, time.Since(started).Seconds())
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%3d × %s", outcomes[outcome], outcome)
	}
	t.Logf("a killed one-shot run resumed within %.1f s", h.slowestResume.Seconds())
}

// faultTrial is one run with one fault.
type faultTrial struct {
	*testEnv
	harness  *faultHarness
	fault    fault
	scenario faultScenario
	before   databaseState
	command  *process
	// previousRunID is the last run before the trial, and runName the run that gets the fault.
	previousRunID, runName string
	// change is what the fault did to an input, and originalSHA256 the hash of that input before it.
	change         inputChange
	originalSHA256 string
}

func (h *faultHarness) newTrial(f fault, number string, scenario faultScenario) *faultTrial {
	t := &faultTrial{testEnv: f.env.withSchemaSuffix(number), harness: h, fault: f, scenario: scenario}
	h.prepareScenario(t.testEnv, scenario)
	t.before, t.previousRunID = t.readState(), t.queryText("SELECT max(id) FROM waybill.runs")
	t.command = t.startCommand(h.buildCommand(t.testEnv, scenario)...)
	return t
}

func (t *faultTrial) changeInput(change inputChange) {
	t.change, t.originalSHA256 = change, fmt.Sprintf("%x", sha256.Sum256([]byte(t.readFile(change.path))))
	t.applyChange(change)
}

// findObservedChange returns the change that, made before an undisturbed run, gives that run the input that this one loaded.
// A pending file has the effect of a deleted one.
func (t *faultTrial) findObservedChange(run ledger.Run) inputChange {
	if t.change.path == "" || !run.Published {
		return inputChange{}
	}
	switch t.queryText("SELECT sha256 FROM waybill.deliveries WHERE schema_name = current_schema AND status = 'loaded' AND location = '" + t.resolvePath(t.change.path) + "'") {
	case t.originalSHA256:
		return inputChange{}
	case "":
		return inputChange{path: t.change.path, isDeletion: true}
	}
	return inputChange{path: t.change.path}
}

func (t *faultTrial) buildRunFilterSQL() string {
	return "schema_name = '" + t.schema + "' AND id > " + t.previousRunID
}

func (t *faultTrial) listCheckpoints() []string {
	return strings.Fields(t.queryText("SELECT md5(s::text || xmin::text) FROM waybill.steps s WHERE run_id IN (SELECT id FROM waybill.runs WHERE " + t.buildRunFilterSQL() + ")"))
}

// injectFault injects the fault after delay, checks the result, and reports whether the run was running at the injection.
func (t *faultTrial) injectFault(delay time.Duration) (outcome string, wasRunning bool) {
	stopReading := t.startReader()
	t.waitUntil("the run has started", func() bool {
		t.runName = t.queryText("SELECT name FROM waybill.runs WHERE " + t.buildRunFilterSQL())
		return t.runName != "" || !t.command.isRunning()
	})
	time.Sleep(delay)
	finished := t.listCheckpoints()
	wasRunning = t.queryText("SELECT status FROM waybill.runs WHERE "+t.buildRunFilterSQL()) == "running"
	t.fault.inject(t)
	t.waitForExit(t.command)
	t.waitForQueryResult("SELECT count(*) FROM waybill.runs WHERE finished_at IS NULL", "0")
	loadedSummaries, derivedSummaries := stopReading()

	runs := decodeJSON[map[string][]ledger.Run](t.testEnv, t.mustRunCommand("runs", "--json", "--limit", "3"))["runs"]
	run := runs[slices.IndexFunc(runs, func(run ledger.Run) bool { return run.ID == t.runName })]
	expected := t.harness.getBaseline(t.scenario, t.findObservedChange(run))
	t.assertOutcome(run, expected)
	t.assertOnlyRead(loadedSummaries, t.before.LoadedSummary, expected.after.LoadedSummary)
	t.assertOnlyRead(derivedSummaries, t.before.DerivedSummary, expected.after.DerivedSummary)
	kept := t.listCheckpoints()
	if slices.ContainsFunc(finished, func(step string) bool { return !slices.Contains(kept, step) }) {
		t.t.Errorf("a checkpointed step was executed again")
	}
	t.waitForQueryResult("SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'waybill run%'", "0")
	t.assertNoStagingLeft()

	t.writeWorkload(t.scenario.day)
	t.requireNoError(os.RemoveAll(t.resolvePath(outputDirectory)))
	if run.Published {
		t.runPipeline(t.harness.buildArguments(t.scenario)...)
		t.assertEqual("state after the next run", t.readState(), expected.afterNextRun)
	} else {
		t.assertEqual("ledger of the repeated run", t.harness.runScenario(t.testEnv, t.scenario).Tables, expected.counts)
		t.assertEqual("state after the repeated run", t.readState(), expected.after)
	}
	t.purgeSchema()
	return fmt.Sprintf("%s, published %t", run.Status, run.Published), wasRunning
}

func (t *faultTrial) assertOutcome(run ledger.Run, expected baseline) {
	if actual := t.readState(); !run.Published {
		t.assertEqual("state after a run that did not publish", actual, t.before)
	} else {
		if run.Status != ledger.Succeeded && actual.DerivedSummary == t.before.DerivedSummary {
			expected.after.DerivedSummary = t.before.DerivedSummary
		}
		t.assertEqual("state after the run", actual, expected.after)
		// A pending file is among the inputs, unlike the deleted file of its baseline.
		expectedCounts := maps.Clone(expected.counts)
		for _, pending := range run.Pending {
			t.assertEqual("pending file", pending.File, t.resolvePath(t.change.path))
			expectedCounts[pending.Table] = expectedCounts[pending.Table].Add(ledger.Counts{Files: 1})
		}
		t.assertEqual("ledger", run.Tables, expectedCounts)
	}
	if outcome := string(run.Status) + ": " + run.Error; run.Status != ledger.Succeeded && (t.fault.allowedFailure == nil || !t.fault.allowedFailure.MatchString(outcome)) {
		t.t.Errorf("the run ended as %s", outcome)
	}
}

// assertOnlyRead asserts that a concurrent reader observed only the old or the new state, or an unavailable database.
func (t *faultTrial) assertOnlyRead(observed []string, before, after string) {
	for _, summary := range slices.Compact(observed) {
		if !slices.Contains([]string{"", before, after}, summary) {
			t.t.Errorf("a concurrent reader read %s, expected %s or %s", summary, before, after)
		}
	}
}

// startReader polls the tables until stop is called, which returns the summaries that were read.
func (t *faultTrial) startReader() (stop func() (loaded, derived []string)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	var loaded, derived []string
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(60 * time.Millisecond) {
			loaded, derived = append(loaded, t.pollQuery(loadedSummarySQL)), append(derived, t.pollQuery(derivedSummarySQL))
		}
	}()
	t.t.Cleanup(func() { cancel(); <-done })
	return func() ([]string, []string) {
		cancel()
		<-done
		return loaded, derived
	}
}
