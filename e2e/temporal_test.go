package e2e

import (
	"context"
	"encoding/base64"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// connectTemporal returns an SDK client for env's Temporal server.
func (env *testEnv) connectTemporal() client.Client {
	env.t.Helper()
	options := client.Options{HostPort: env.temporalAddress}
	if env.temporalAddress == "" {
		var err error
		options, err = envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFilePath: env.temporalConfig, DisableEnv: true})
		env.requireNoError(err)
	}
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	var connection client.Client
	env.waitUntil("Temporal accepts connections", func() bool {
		var err error
		connection, err = client.Dial(options)
		return err == nil
	})
	env.t.Cleanup(connection.Close)
	return connection
}

func (env *testEnv) getHistory(run string) *history.History {
	env.t.Helper()
	all := &history.History{}
	for events := env.connectTemporal().GetWorkflowHistory(context.Background(), run, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		env.requireNoError(err)
		all.Events = append(all.Events, event)
	}
	return all
}

func (env *testEnv) getHistoryJSON(run string) string {
	env.t.Helper()
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(env.getHistory(run))
	env.requireNoError(err)
	return string(text)
}

// getDecodedHistory returns a run's history as JSON with its payloads decoded from base64.
func (env *testEnv) getDecodedHistory(run string) string {
	env.t.Helper()
	return regexp.MustCompile(`"data": ?"[^"]*"`).ReplaceAllStringFunc(env.getHistoryJSON(run), func(field string) string {
		payload, err := base64.StdEncoding.DecodeString(strings.Split(field, `"`)[3])
		env.requireNoError(err)
		return string(payload)
	})
}

// withExternalTemporal returns a copy of env that uses its own Temporal server, and a function that starts that server.
func (env *testEnv) withExternalTemporal(t *testing.T) (*testEnv, func() *process) {
	t.Helper()
	program, address := testenv.Program(t, "temporal"), findFreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	clusterEnv := env.withVariables("TEMPORAL_ADDRESS=" + address)
	clusterEnv.temporalAddress = address
	return clusterEnv, func() *process {
		server := env.launchProgram(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", env.resolvePath("temporal.db"),
			"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000", "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
		t.Cleanup(server.kill)
		clusterEnv.waitUntil("Temporal is up", func() bool { return strings.Contains(server.stdout.String(), port) || !server.isRunning() })
		if !server.isRunning() {
			t.Fatal(server.stderr.String())
		}
		return server
	}
}

func (env *testEnv) startWorker(args ...string) *process {
	env.t.Helper()
	p := env.startCommand(append([]string{"worker", "--verbose"}, args...)...)
	env.waitUntil("the worker is ready", func() bool { return strings.Contains(p.stderr.String(), "worker is ready") || !p.isRunning() })
	if !p.isRunning() {
		env.t.Fatal(p.stderr.String())
	}
	return p
}
