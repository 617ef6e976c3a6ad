package embedded

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

func TestHistoryOutlivesAStopAndAChangeOfPort(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "odd? 100% #1")
	// A kill during the first start leaves this file.
	requireNoError(t, os.Mkdir(dir, 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(dir, currentSchema.fileName+".new"), []byte("half a schema"), 0o600))

	first := startServerProcess(t, dir)
	first.startWorkflow(t, "first", countWorkflow, 3)
	first.assertResult(t, "first", 3)
	first.stop(t)

	conflictingListener, err := net.Listen("tcp", first.address)
	requireNoError(t, err)
	defer conflictingListener.Close()
	second := startServerProcess(t, dir)
	second.assertResult(t, "first", 3)
	second.startWorkflow(t, "second", countWorkflow, 2)
	second.assertResult(t, "second", 2)
	described, err := second.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	requireNoError(t, err)
	if actual := described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(); actual != 720*time.Hour {
		t.Errorf("retention is %v", actual)
	}
}

func TestServerPrintsNothingAndResolvesNoHost(t *testing.T) {
	t.Parallel()
	p := startServerProcess(t, t.TempDir())
	p.startWorkflow(t, "any", countWorkflow, 10)
	p.assertResult(t, "any", 10)
	p.stop(t)
	if p.stderr.Len() > 0 {
		t.Errorf("the server printed %s", &p.stderr)
	}
}

func TestWorkflowsAndSchedulesResumeAfterAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startServerProcess(t, dir)
	_, err := first.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID:     "often",
		Spec:   client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: time.Second}}},
		Action: &client.ScheduleWorkflowAction{ID: "tick", Workflow: countWorkflow, Args: []any{1}, TaskQueue: queue},
	})
	requireNoError(t, err)
	first.startWorkflow(t, "stalled", stallWorkflow, 2)
	<-stalled
	first.kill()

	restarted := time.Now()
	second := startServerProcess(t, dir)
	if second.address != first.address {
		t.Errorf("the address changed from %s to %s", first.address, second.address)
	}
	second.assertResult(t, "stalled", 2)
	waitUntil(t, "the schedule is listed with a new firing", func() bool {
		schedules, err := second.ScheduleClient().List(t.Context(), client.ScheduleListOptions{})
		if err != nil || !schedules.HasNext() {
			return false
		}
		schedule, err := schedules.Next()
		requireNoError(t, err)
		firings := schedule.RecentActions
		return schedule.ID == "often" && len(firings) > 0 && firings[len(firings)-1].ActualTime.After(restarted)
	})
}

func TestHistoryOfAnotherVersionIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(dir, "history-9.0-0.1.sqlite"), nil, 0o600))
	if _, err := (Servers{}).Temporal(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "another version of Waybill") {
		t.Errorf("Temporal: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory now contains %v", entries)
	}
}

func TestLogIsBounded(t *testing.T) {
	log := newServerLog(filepath.Join(t.TempDir(), "log"))
	for range 20 {
		_, _ = log.Write(bytes.Repeat([]byte("x"), 1<<20))
	}
	for path, expected := range map[string]int64{log.path: 2 << 20, log.path + ".1": 3 << 20} {
		if info, err := os.Stat(path); err != nil || info.Size() != expected {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestPortTakenDuringTheStartIsAnErrorAndNoExit(t *testing.T) {
	dir := t.TempDir()
	store, err := openStore(dir, currentSchema)
	requireNoError(t, errors.Join(err, ensureCredential(getCredentialPath(dir))))
	ports, err := choosePorts(dir)
	requireNoError(t, err)
	conflictingListener, err := net.Listen("tcp", ports.getFrontendAddress())
	requireNoError(t, err)
	defer conflictingListener.Close()
	server := &temporalServer{dir: dir, ports: ports, log: newServerLog(filepath.Join(dir, "log"))}
	if err := server.start(t.Context(), store); !errors.Is(err, errPortTaken) {
		t.Errorf("start: %v", err)
	}
}

func BenchmarkTenSequentialActivities(b *testing.B) {
	p := startServerProcess(b, b.TempDir())
	for b.Loop() {
		p.startWorkflow(b, "chain", countWorkflow, 10)
		p.assertResult(b, "chain", 10)
	}
}

// BenchmarkOneShot is a process that starts on an existing directory, serves one run and exits.
func BenchmarkOneShot(b *testing.B) {
	dir := b.TempDir()
	startServerProcess(b, dir).stop(b)
	for b.Loop() {
		p := startServerProcess(b, dir)
		p.startWorkflow(b, "chain", countWorkflow, 10)
		p.assertResult(b, "chain", 10)
		p.stop(b)
		b.ReportMetric(float64(p.cmd.ProcessState.UserTime()+p.cmd.ProcessState.SystemTime())/1e6, "server-cpu-ms")
	}
}
