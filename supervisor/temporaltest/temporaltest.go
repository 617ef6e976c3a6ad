// Package temporaltest starts Temporal servers for tests.
package temporaltest

import (
	"io"
	"log/slog"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// Namespace is the namespace of StartServer's client.
const Namespace = "test"

// StartServer runs Temporal's development server until the test ends. Each setting is a dynamic one, as KEY=JSON.
func StartServer(t *testing.T, settings ...string) client.Client {
	t.Helper()
	var args []string
	for _, setting := range append(settings, "frontend.enableServerVersionCheck=false", "history.transferProcessorMaxPollRPS=1000") {
		args = append(args, "--dynamic-config-value", setting)
	}
	server, err := testsuite.StartDevServer(t.Context(), testsuite.DevServerOptions{
		ExistingPath:  testenv.Program(t, "temporal"),
		ClientOptions: &client.Options{Namespace: Namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
		ExtraArgs:     args,
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	return server.Client()
}
