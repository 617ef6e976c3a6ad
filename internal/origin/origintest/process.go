// Package origintest starts real S3 and SFTP servers on loopback for tests, and encrypts files with GnuPG.
package origintest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/testenv"
)

const startTimeout = 2 * time.Minute

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	requireNoError(t, err)
	return listener
}

// findFreePorts returns count distinct ports.
func findFreePorts(t testing.TB, count int) (ports []string) {
	t.Helper()
	for range count {
		listener := listen(t)
		defer listener.Close()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}

// startServer runs a program until the test ends, and waits until checkReady succeeds.
func startServer(t testing.TB, variables []string, checkReady func(context.Context) error, program string, args ...string) {
	t.Helper()
	directory := t.TempDir()
	log, err := os.Create(filepath.Join(directory, "log"))
	requireNoError(t, err)
	defer log.Close()
	command := exec.Command(testenv.Program(t, program), args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = directory, append([]string{"HOME=" + directory, "PATH=" + os.Getenv("PATH")}, variables...), log, log
	requireNoError(t, command.Start())
	exited, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_ = command.Wait() // it is killed
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		if <-exited.Done(); t.Failed() {
			output, _ := os.ReadFile(log.Name())
			t.Logf("the end of the log of %s:\n%s", program, output[max(0, len(output)-3000):])
		}
	})
	ctx, cancelWait := context.WithTimeout(exited, startTimeout)
	defer cancelWait()
	for err := checkReady(ctx); err != nil; err = checkReady(ctx) {
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
			t.Fatalf("%s did not start: %v", program, err)
		}
	}
}

// Setenv sets variables, each as NAME=VALUE, until the test ends. Unlike t.Setenv it allows parallel tests,
// so each name must be that of one host or bucket.
func Setenv(t testing.TB, variables ...string) {
	t.Helper()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		requireNoError(t, os.Setenv(name, value))
		t.Cleanup(func() { requireNoError(t, os.Unsetenv(name)) })
	}
}
