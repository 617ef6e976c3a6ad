package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin/origintest"
)

// transferPhase is the part of a run on remote files in which a fault is injected.
type transferPhase string

const (
	downloadPhase transferPhase = "download"
	archivePhase  transferPhase = "archive"
)

// The size of each inbox of an origin trial.
const (
	trialFileCount = 24
	trialNoteBytes = 20_000
)

// trialInbox is a directory of one origin, with the subdirectories "in" and "done".
type trialInbox struct {
	shop, location string
	write          func(name, text string)
	read           func() map[string]string
}

func (h *faultHarness) listTrialInboxes(env *testEnv) []trialInbox {
	prefix, directory := "s3://bucket/"+env.schema+"/", env.resolvePath(env.schema)
	return []trialInbox{
		{"s3", prefix, func(name, text string) { h.s3.WriteObjects(prefix, map[string]string{name: text}) }, func() map[string]string { return h.s3.ReadObjects(prefix) }},
		{"sftp", h.sftp.URL + "/" + env.schema + "/", func(name, text string) { h.sftp.WriteFile(env.schema+"/"+name, text) },
			func() map[string]string {
				return origintest.ReadFiles(h.t, filepath.Join(h.sftp.Directory, env.schema))
			}},
		{"local", directory + "/", func(name, text string) { env.writeFile(directory+"/"+name, text) }, func() map[string]string { return origintest.ReadFiles(h.t, directory) }},
	}
}

// injectTransferFault loads and archives files from S3, SFTP and a directory. It injects the fault while a server's
// response is withheld, at a random offset into the fault's phase, so that the server has acted and the worker does not know.
func (h *faultHarness) injectTransferFault(f fault, phase transferPhase, number string, random *rand.Rand) (outcome string, wasRunning bool) {
	t := &faultTrial{testEnv: f.env.withSchemaSuffix(number), harness: h, fault: f, previousRunID: "0"}
	inboxes, args := h.listTrialInboxes(t.testEnv), []string{t.writeFile("orders.yaml", ordersDefinition)}
	archived := map[string]map[string]string{}
	for _, inbox := range inboxes {
		args, archived[inbox.shop] = append(args, inbox.location+"in/", "--archive", inbox.location+"done"), map[string]string{}
		for id := range trialFileCount {
			name, text := fmt.Sprintf("%s/orders%d.csv", inbox.shop, id), formatOrder(id, inbox.shop+strings.Repeat("x", trialNoteBytes))
			inbox.write("in/"+name, text)
			archived[inbox.shop]["done/"+name] = text
		}
	}

	proxy := []*origintest.Proxy{h.s3.Proxy, h.sftp.Proxy}[random.IntN(2)]
	isDue, isInjected := make(chan struct{}), make(chan struct{})
	withhold := func() {
		close(isDue)
		<-isInjected
	}
	archiveOffset := random.Int64N(4000)
	var awaitPublish func()
	awaitPublish = func() {
		if t.pollQuery("SELECT bool_or(published) FROM waybill.runs WHERE "+t.buildRunFilterSQL()) == "t" {
			proxy.CallAfter(archiveOffset, withhold)
		} else {
			proxy.CallAfter(500, awaitPublish)
		}
	}
	if phase == archivePhase {
		proxy.CallAfter(trialFileCount*trialNoteBytes, awaitPublish)
	} else {
		proxy.CallAfter(trialNoteBytes+random.Int64N((trialFileCount-1)*trialNoteBytes), withhold)
	}
	t.command = t.startCommand(t.buildRunArgs(args...)...)
	select {
	case <-isDue:
		t.runName, wasRunning = t.queryText("SELECT name FROM waybill.runs WHERE "+t.buildRunFilterSQL()), true
		f.inject(t)
	case <-t.command.exited:
	}
	proxy.CallAfter(0, nil)
	close(isInjected)
	t.waitForExit(t.command)
	t.waitForQueryResult("SELECT count(*) FROM waybill.runs WHERE finished_at IS NULL", "0")

	const rowsSQL = "SELECT shop, count(*), count(DISTINCT id) FROM orders GROUP BY 1 ORDER BY 1"
	formatRowCounts := func(count int) string { return fmt.Sprintf("local|%[1]d|%[1]d s3|%[1]d|%[1]d sftp|%[1]d|%[1]d", count) }
	outcome = t.queryText("SELECT status || ', published ' || published FROM waybill.runs WHERE " + t.buildRunFilterSQL())
	if !strings.HasPrefix(outcome, string(ledger.Succeeded)) {
		if f.allowedFailure == nil || !f.allowedFailure.MatchString(outcome) {
			t.t.Errorf("the run ended as %s: %s", outcome, t.command.stderr.String())
		}
		t.runPipeline(args...)
	}
	t.assertQueryResult(rowsSQL, formatRowCounts(trialFileCount))
	for _, inbox := range inboxes {
		actual := inbox.read()
		t.assertEqual("files of "+inbox.shop, slices.Sorted(maps.Keys(actual)), slices.Sorted(maps.Keys(archived[inbox.shop])))
		t.assertEqual("the archive of "+inbox.shop+" has the same bytes", maps.Equal(actual, archived[inbox.shop]), true)
	}
	t.assertNoStagingLeft()

	// Every move is on record, so a new file under an archived name is no overwrite.
	if f.allowedFailure == nil {
		for _, inbox := range inboxes {
			for id := range trialFileCount {
				inbox.write(fmt.Sprintf("in/%s/orders%d.csv", inbox.shop, id), formatOrder(trialFileCount+id, inbox.shop))
			}
		}
		t.runPipeline(args...)
		t.assertQueryResult(rowsSQL, formatRowCounts(2*trialFileCount))
	}
	t.purgeSchema()
	t.requireNoError(os.RemoveAll(t.resolvePath(t.schema)))
	return outcome, wasRunning
}

// findTransferPhase returns the phase that the name of a fault ends in, or "" for a fault in the workload.
func findTransferPhase(f fault) transferPhase {
	_, phase, _ := strings.Cut(f.name, " during the ")
	return transferPhase(phase)
}

func (h *faultHarness) dropOriginConnections(*faultTrial) {
	h.s3.DropConnections()
	h.sftp.DropConnections()
}
