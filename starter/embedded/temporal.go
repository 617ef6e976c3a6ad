package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/waybill-etl/waybill/internal/home"
)

const (
	namespace    = "default"
	startTimeout = time.Minute
	// Another program can bind a free port before the server has bound it.
	startAttempts = 3
)

type temporalServer struct {
	dir    string
	server temporal.Server
	ports  ports
	log    *serverLog
}

// Temporal starts the Temporal server on loopback, with its history in dir, and returns once the
// namespace "default" accepts workflows. The caller ensures that no other server uses dir.
func (Servers) Temporal(ctx context.Context, dir string) (home.Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the embedded Temporal's directory: %w", err)
	}
	store, err := openStore(dir, currentSchema)
	if err != nil {
		return nil, err
	}
	if err := ensureCredential(getCredentialPath(dir)); err != nil {
		return nil, fmt.Errorf("cannot create the embedded Temporal's credential: %w", err)
	}
	// Otherwise the first worker, which is the server's own, hashes the executable for 0.4 s.
	worker.SetBinaryChecksum(getBuildName())
	logPath := filepath.Join(dir, "temporal.log")
	for attempt := 1; ; attempt++ {
		s := &temporalServer{dir: dir, log: newServerLog(logPath)}
		if s.ports, err = choosePorts(dir); err == nil {
			err = s.start(ctx, store)
		}
		if err == nil {
			return s, nil
		}
		if !errors.Is(err, errPortTaken) || attempt == startAttempts {
			return nil, fmt.Errorf("the embedded Temporal could not start: %w; see %s", err, logPath)
		}
	}
}

// getBuildName labels this program's workflow tasks in the history.
func getBuildName() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return "waybill " + build.Main.Version
	}
	return "waybill"
}

func (s *temporalServer) start(ctx context.Context, store *config.SQL) error {
	if err := writeClientConfig(s.dir, s.Address()); err != nil {
		return err
	}
	err := s.log.catchFatal(func() (err error) {
		s.server, err = temporal.NewServer(
			temporal.WithConfig(newServerConfig(store, s.ports, getCredentialPath(s.dir))),
			temporal.ForServices(temporal.DefaultServices),
			temporal.WithStaticHosts(s.ports.buildStaticHosts()),
			temporal.WithDynamicConfigClient(dynamicConfig),
			temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
			temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
			temporal.WithLogger(s.log.newLogger()),
		)
		if err != nil {
			return err
		}
		return s.server.Start()
	})
	if err != nil {
		return err
	}
	if err := s.awaitNamespace(ctx); err != nil {
		s.Stop()
		return err
	}
	return nil
}

func (s *temporalServer) awaitNamespace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFilePath: filepath.Join(s.dir, home.ClientConfigName), DisableEnv: true})
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient(s.Address(), grpc.WithTransportCredentials(credentials.NewTLS(options.ConnectionOptions.TLS)))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = workflowservice.NewWorkflowServiceClient(conn).DescribeNamespace(ctx,
		&workflowservice.DescribeNamespaceRequest{Namespace: namespace}, grpc.WaitForReady(true))
	return err
}

func (s *temporalServer) Address() string { return s.ports.getFrontendAddress() }

// Stop begins the shutdown and returns. The drain takes a second or more, and a process need not
// wait for it, since all that the server has acknowledged is on disk already.
func (s *temporalServer) Stop() {
	if s.log.mute() {
		go func() { _ = s.server.Stop() }()
	}
}
