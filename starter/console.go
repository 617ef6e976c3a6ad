package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/starter/runclient"
	"github.com/waybill-etl/waybill/starter/web"
	"github.com/waybill-etl/waybill/workflows"
)

const (
	defaultConsolePort = 8234
	// consolePoolSize is the number of connections that the console has apart from a worker's, so that neither starves the other.
	consolePoolSize    = 4
	ownerTokenLifetime = 30 * 24 * time.Hour
	shutdownTimeout    = 5 * time.Second
)

// uploadFlags are the console's limits on uploads.
type uploadFlags struct {
	maxSize    string
	maxPerHour int
}

func (f *uploadFlags) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&f.maxSize, "max-upload-size", "100MB", "the largest `SIZE` of a file that the console receives")
	command.Flags().IntVar(&f.maxPerHour, "max-uploads-per-hour", 30, "receive at most `N` files an hour with each token")
}

func (f *uploadFlags) parseLimits() (web.UploadLimits, error) {
	maxBytes, err := humanize.ParseBytes(f.maxSize)
	if err != nil || maxBytes == 0 || maxBytes > humanize.TByte {
		return web.UploadLimits{}, newUsageError("--max-upload-size must be a size up to 1TB, such as 100MB, not %q", f.maxSize)
	}
	if f.maxPerHour < 1 {
		return web.UploadLimits{}, newUsageError("--max-uploads-per-hour must be at least 1")
	}
	return web.UploadLimits{MaxBytes: int64(maxBytes), MaxPerHour: f.maxPerHour}, nil
}

// startConsole serves the console and loads its uploads until the command ends. It adds the connections to config.
func (a *app) startConsole(ctx context.Context, commandName string, listener net.Listener, temporal *temporalClient, config web.Config) error {
	pool, err := pg.Connect(ctx, a.databaseURL, consolePoolSize)
	if err != nil {
		return err
	}
	a.onClose(pool.Reset)
	config.Store = &store.Store{Pool: pool}
	config.Runs = &runclient.Client{Store: config.Store, Temporal: temporal.Client, TaskQueue: workflows.TaskQueue}
	handler, err := web.NewServer(config)
	if err != nil {
		return err
	}
	if err := a.store.SaveConsoleURL(ctx, commandName, config.URL.String()); err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)}
	ctx, stop := context.WithCancel(ctx)
	var goroutines sync.WaitGroup
	goroutines.Go(func() { handler.DispatchUploads(ctx) })
	goroutines.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the console has stopped", "error", err)
		}
	})
	a.onClose(func() {
		stop()
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		_ = server.Shutdown(ctx) // the requests that outlast it end with the process
		goroutines.Wait()
	})
	return nil
}

// startOwnConsole serves the console on a loopback port, and returns a link that logs in the OS user. That replaces the link of the previous start.
func (a *app) startOwnConsole(ctx context.Context, port int, temporal *temporalClient, limits web.UploadLimits) (link string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return "", fmt.Errorf("cannot serve the console: %w; pass another --console-port", err)
	}
	config := web.Config{URL: &url.URL{Scheme: "http", Host: listener.Addr().String()}, Limits: limits, FormatWorkflowURL: temporal.formatEmbeddedWorkflowURL}
	if err := a.startConsole(ctx, "up", listener, temporal, config); err != nil {
		return "", err
	}
	token := store.Token{Name: getUserName() + " (up)", Role: store.RoleOperator, CreatedBy: getUserName(), ExpiresAt: time.Now().Add(ownerTokenLifetime)}
	if err := a.store.RevokeToken(ctx, token.Name); err != nil && !errors.Is(err, store.ErrTokenNotFound) {
		return "", err
	}
	secret, err := a.store.CreateToken(ctx, token)
	return web.FormatLoginURL(config.URL.String(), secret), err
}

func formatWorkflowPath(namespace string, handle runclient.Handle) string {
	return fmt.Sprintf("/namespaces/%s/workflows/%s/%s/timeline", url.PathEscape(namespace), url.PathEscape(handle.Name), handle.Execution)
}

// formatEmbeddedWorkflowURL returns "" without the credential, since the embedded UI shows nothing then.
func (c *temporalClient) formatEmbeddedWorkflowURL(handle runclient.Handle, withCredential bool) string {
	if !withCredential {
		return ""
	}
	return c.service.FormatLoginURL(formatWorkflowPath("default", handle))
}
