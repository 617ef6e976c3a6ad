package e2e

import (
	"bytes"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process is a command that has been started.
type process struct {
	command        *exec.Cmd
	stdout, stderr syncBuffer
	exited         chan struct{}
}

// syncBuffer is a buffer that is safe for concurrent use.
type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (env *testEnv) launchProgram(program string, args ...string) *process {
	env.t.Helper()
	p := &process{command: exec.Command(program, args...), exited: make(chan struct{})}
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = env.directory, env.buildEnvironment(), &p.stdout, &p.stderr
	p.command.WaitDelay = time.Second
	if err := p.command.Start(); err != nil {
		env.t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait() // the status is read from ProcessState
		close(p.exited)
	}()
	return p
}

func (env *testEnv) launchCommand(args ...string) *process {
	env.t.Helper()
	return env.launchProgram(env.binary, args...)
}

// startCommand runs waybill in the background, and stops it when the test ends.
func (env *testEnv) startCommand(args ...string) *process {
	env.t.Helper()
	p := env.launchCommand(args...)
	env.t.Cleanup(p.stop)
	return p
}

func (p *process) sendSignal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

func (p *process) isRunning() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	p.sendSignal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) stop() {
	p.sendSignal(syscall.SIGCONT)
	p.sendSignal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(testTimeout):
		p.kill()
	}
}

// processResult is the output and exit status of a process.
type processResult struct {
	stdout, stderr string
	status         int
}

func (env *testEnv) waitForExit(p *process) processResult {
	env.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(testTimeout):
		p.sendSignal(syscall.SIGQUIT)
		<-p.exited
		env.t.Fatalf("%v did not exit before the timeout:\n%.4000s", p.command.Args, p.stderr.String())
	}
	return processResult{p.stdout.String(), p.stderr.String(), p.command.ProcessState.ExitCode()}
}

// waitForStatus waits until p exits, and requires the given exit status.
func (env *testEnv) waitForStatus(p *process, status int) processResult {
	env.t.Helper()
	result := env.waitForExit(p)
	if result.status != status {
		env.t.Fatalf("%s: exit status %d, expected %d\n%s%s", p.command, result.status, status, result.stdout, result.stderr)
	}
	return result
}

// startUp starts `waybill up`, and stores its addresses in env.
func (env *testEnv) startUp(args ...string) *process {
	env.t.Helper()
	p := env.startCommand(append([]string{"up", "--ui-port", "0"}, args...)...)
	env.waitUntilUp(p)
	return p
}

func (env *testEnv) waitUntilUp(p *process) {
	env.t.Helper()
	env.waitUntil("waybill is up", func() bool { return strings.Contains(p.stdout.String(), "Waybill is up") || !p.isRunning() })
	addresses := regexp.MustCompile(`Web UI +(\S+)/\?token=(\w+)\nTemporal +\S+ +\(temporal --config-file '(.+)' workflow list\)\nDatabase +psql (?:'(.+)')?`).FindStringSubmatch(p.stdout.String())
	if addresses == nil {
		env.t.Fatalf("waybill up did not start:\n%s", p.stderr.String())
	}
	env.uiURL, env.uiToken, env.temporalConfig = addresses[1], addresses[2], addresses[3]
	if link := regexp.MustCompile(`Console +(\S+)`).FindStringSubmatch(p.stdout.String()); link != nil {
		env.consoleLink = link[1]
	}
	if addresses[4] != "" {
		env.databaseURL = addresses[4]
	}
}
