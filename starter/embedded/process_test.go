package embedded

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/internal/home"
)

const (
	queue                   = "test"
	serverDirectoryVariable = "SERVE_TEMPORAL_FROM"
)

// TestMain doubles as a server process, so that tests can kill one and see all that it prints.
// That process can resolve no name, and prints an error if it tries.
func TestMain(m *testing.M) {
	dir := os.Getenv(serverDirectoryVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		fmt.Fprintln(os.Stderr, "the server tried to look up a host")
		return nil, errors.ErrUnsupported
	}}
	server, err := Servers{}.Temporal(context.Background(), dir)
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(server.Address())
	_, _ = io.Copy(io.Discard, os.Stdin)
	server.Stop()
}

// process is a running server, with a client and a worker in the test's own process.
type process struct {
	client.Client
	address string
	cmd     *exec.Cmd
	stdin   io.Closer
	stderr  bytes.Buffer
	worker  worker.Worker
}

func startServerProcess(t testing.TB, dir string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(os.Args[0])}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), serverDirectoryVariable+"="+dir), &p.stderr
	p.stdin, _ = p.cmd.StdinPipe()
	stdout, _ := p.cmd.StdoutPipe()
	requireNoError(t, p.cmd.Start())
	t.Cleanup(p.kill)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	if p.address = strings.TrimSpace(line); !strings.HasPrefix(p.address, "127.0.0.1:") {
		t.Fatalf("the server printed %q", line)
	}
	var err error
	p.Client, err = client.Dial(loadClientOptions(t, dir))
	requireNoError(t, err)
	p.worker = worker.New(p.Client, queue, worker.Options{})
	p.worker.RegisterWorkflow(countWorkflow)
	p.worker.RegisterWorkflow(stallWorkflow)
	p.worker.RegisterActivity(increment)
	p.worker.RegisterActivity(stallOnce)
	requireNoError(t, p.worker.Start())
	return p
}

func loadClientOptions(t testing.TB, dir string) client.Options {
	t.Helper()
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFilePath: filepath.Join(dir, home.ClientConfigName), DisableEnv: true})
	requireNoError(t, err)
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return options
}

func (p *process) stop(t testing.TB) {
	t.Helper()
	requireNoError(t, errors.Join(p.stdin.Close(), p.cmd.Wait()))
	p.kill()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	if p.worker != nil {
		p.Close()
		p.worker.Stop()
		p.worker = nil
	}
}

func (p *process) startWorkflow(t testing.TB, id string, definition func(workflow.Context, int) (int, error), n int) {
	t.Helper()
	_, err := p.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: queue, EnableEagerStart: true}, definition, n)
	requireNoError(t, err)
}

func (p *process) assertResult(t testing.TB, id string, expected int) {
	t.Helper()
	var actual int
	requireNoError(t, p.GetWorkflow(t.Context(), id, "").Get(t.Context(), &actual))
	if actual != expected {
		t.Errorf("workflow %s returned %d, expected %d", id, actual, expected)
	}
}

func countWorkflow(ctx workflow.Context, n int) (sum int, err error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for sum < n && err == nil {
		err = workflow.ExecuteActivity(ctx, increment, sum).Get(ctx, &sum)
	}
	return sum, err
}

func increment(n int) (int, error) { return n + 1, nil }

func stallWorkflow(ctx workflow.Context, heartbeatSeconds int) (attempt int, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: time.Duration(heartbeatSeconds) * time.Second,
	})
	err = workflow.ExecuteActivity(ctx, stallOnce).Get(ctx, &attempt)
	return attempt, err
}

var stalled = make(chan struct{}, 1)

// stallOnce ends only when it is retried.
func stallOnce(ctx context.Context) (int, error) {
	if attempt := activity.GetInfo(ctx).Attempt; attempt > 1 {
		return int(attempt), nil
	}
	stalled <- struct{}{}
	<-ctx.Done()
	return 0, ctx.Err()
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}
