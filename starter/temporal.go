package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"golang.org/x/term"

	"github.com/waybill-etl/waybill/internal/home"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/starter/runclient"
	"github.com/waybill-etl/waybill/supervisor"
)

// temporalClient is a connection to Temporal.
type temporalClient struct {
	client.Client
	namespace string
	// service describes the embedded server. It is zero for an external cluster.
	service home.Service
}

func (c *temporalClient) isEmbedded() bool { return c.service.PID != 0 }

// isInProcess reports whether the server runs inside this process.
func (c *temporalClient) isInProcess() bool { return c.service.PID == os.Getpid() }

// printRunURL prints the address of a run in the web UI, if one is running. Only a terminal gets the token, since
// other output may go to a log or a mail.
func (c *temporalClient) printRunURL(handle runclient.Handle) {
	path := formatWorkflowPath("default", handle)
	switch {
	case c.service.UI == "":
	case term.IsTerminal(int(os.Stderr.Fd())):
		printNotice("Watch it at %s", c.service.FormatLoginURL(path))
	default:
		printNotice("Watch it at http://%s%s", c.service.UI, path)
	}
}

func (a *app) newSupervisor(temporal *temporalClient) supervisor.Supervisor {
	return supervisor.Supervisor{Store: a.store, Temporal: temporal.Client}
}

// usesExternalTemporal reports whether Temporal's own variables name a cluster.
func usesExternalTemporal() bool {
	return slices.ContainsFunc([]string{"TEMPORAL_ADDRESS", "TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE"}, func(name string) bool { return os.Getenv(name) != "" })
}

// attachPolicy reports whether a command may use the embedded server of the process that service describes.
type attachPolicy func(home.Service) bool

func attachToUp(service home.Service) bool { return service.Up }
func attachToAny(home.Service) bool        { return true }
func attachToNone(home.Service) bool       { return false }

// openTemporal opens the database and then Temporal: the cluster that the
// environment names, another process's embedded server, or a new one.
func (a *app) openTemporal(ctx context.Context, canAttach attachPolicy) (*temporalClient, error) {
	if err := a.openStore(ctx); err != nil {
		return nil, err
	}
	if usesExternalTemporal() {
		options, err := envconfig.LoadDefaultClientOptions()
		if err != nil {
			return nil, newUsageError("Temporal's settings: %v", err)
		}
		return a.dialTemporal(ctx, options, home.Service{})
	}
	if a.Servers == nil {
		return nil, newUsageError("this program has no Temporal server of its own; set TEMPORAL_ADDRESS")
	}
	if err := a.openHome(); err != nil {
		return nil, err
	}
	service, err := a.attachOrStartServer(ctx, canAttach)
	if err != nil {
		return nil, err
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFilePath: a.home.GetClientConfigPath(), DisableEnv: true})
	if err != nil {
		return nil, fmt.Errorf("cannot read the embedded Temporal's credential: %w", err)
	}
	options.HostPort = service.Temporal
	return a.dialTemporal(ctx, options, service)
}

func (a *app) attachOrStartServer(ctx context.Context, canAttach attachPolicy) (home.Service, error) {
	databaseFingerprint := pg.Fingerprint(a.databaseURL)
	for noticePrinted := false; ; {
		service, announced := a.home.Announced()
		switch {
		case announced && canAttach(service) && service.Database != databaseFingerprint:
			return service, fmt.Errorf("the waybill that is running (process %d) works on another database; use that one, or set another WAYBILL_HOME", service.PID)
		case announced && canAttach(service):
			return service, nil
		case announced && service.Up:
			return service, fmt.Errorf("waybill up is already running (process %d), with its web UI at %s", service.PID, service.FormatLoginURL("/"))
		case announced && !noticePrinted:
			printNotice("Waiting for another waybill command (process %d) to finish. With 'waybill up', commands run concurrently.", service.PID)
			noticePrinted = true
		}
		release, locked, err := a.home.TryLock()
		if err != nil {
			return service, err
		}
		if locked {
			a.onClose(release)
			return a.startServer(ctx, databaseFingerprint)
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return service, err
		}
	}
}

func (a *app) startServer(ctx context.Context, databaseFingerprint string) (home.Service, error) {
	server, err := a.Servers.Temporal(ctx, a.home.GetTemporalDir())
	if err != nil {
		return home.Service{}, err
	}
	a.onClose(server.Stop)
	service := home.Service{Temporal: server.Address(), Database: databaseFingerprint, PID: os.Getpid()}
	return service, a.home.Announce(service)
}

func (a *app) dialTemporal(ctx context.Context, options client.Options, service home.Service) (*temporalClient, error) {
	options.Logger = log.NewStructuredLogger(slog.Default())
	connection, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w", options.HostPort, getRootCause(err))
	}
	a.onClose(connection.Close)
	return &temporalClient{Client: connection, namespace: cmp.Or(options.Namespace, client.DefaultNamespace), service: service}, nil
}

func getRootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
