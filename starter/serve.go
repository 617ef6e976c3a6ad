package starter

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/waybill-etl/waybill/starter/runclient"
	"github.com/waybill-etl/waybill/starter/web"
)

type serveFlags struct {
	uploadFlags
	listen, certificateFile, keyFile, publicURL, temporalUI string
}

func (a *app) newServeCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the web console to other machines",
		Long: `Serve the console for the Temporal cluster that TEMPORAL_ADDRESS names, or beside a running
'waybill up'. An address other than loopback needs a certificate, or the https URL of a
proxy. 'waybill token create' makes the links that log people in.`,
		Example: `  waybill serve --listen :8443 --tls-cert console.crt --tls-key console.key
  waybill serve --listen :8234 --public-url https://waybill.example.com`,
		Args: requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error { return a.runServe(command.Context(), flags) },
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&flags.listen, "listen", fmt.Sprint("127.0.0.1:", defaultConsolePort), "the `HOST:PORT` to listen on")
	command.Flags().StringVar(&flags.certificateFile, "tls-cert", "", "serve HTTPS with the PEM certificate chain in `FILE`")
	command.Flags().StringVar(&flags.keyFile, "tls-key", "", "the PEM `FILE` with the certificate's private key")
	command.Flags().StringVar(&flags.publicURL, "public-url", "", "the https `URL` at which users reach the console")
	command.Flags().StringVar(&flags.temporalUI, "temporal-ui", "", "the `URL` of the cluster's Temporal UI, to link each run to")
	flags.addFlags(command)
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}

func (a *app) runServe(ctx context.Context, flags serveFlags) error {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	listener, config, err := flags.openListener(ctx)
	if err != nil {
		return err
	}
	temporal, err := a.openTemporal(ctx, attachToUp)
	if err != nil {
		return err
	}
	if temporal.isInProcess() {
		return newUsageError("serve runs no worker; set TEMPORAL_ADDRESS, or start 'waybill up' first")
	}
	if flags.temporalUI != "" {
		options, err := envconfig.LoadDefaultClientOptions()
		if err != nil {
			return newUsageError("Temporal's settings: %v", err)
		}
		config.FormatWorkflowURL = func(handle runclient.Handle, _ bool) string {
			return strings.TrimSuffix(flags.temporalUI, "/") + formatWorkflowPath(cmp.Or(options.Namespace, "default"), handle)
		}
	}
	if err := a.startConsole(ctx, "serve", listener, temporal, config); err != nil {
		return err
	}
	fmt.Printf("The console is at %s, and listens on %s.\n", config.URL, listener.Addr())
	if temporal.isEmbedded() {
		// The next embedded server has another address.
		if err := a.watchServerProcess(ctx, temporal.service.PID); errors.Is(err, errServerStopped) {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// openListener validates the flags and listens. It refuses any setup in which tokens would cross a network in plain text.
func (f serveFlags) openListener(ctx context.Context) (listener net.Listener, config web.Config, err error) {
	if config.Limits, err = f.parseLimits(); err != nil {
		return nil, config, err
	}
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, config, newUsageError("--listen takes HOST:PORT, not %q", f.listen)
	}
	if f.publicURL != "" {
		if config.URL, err = parsePublicURL(f.publicURL); err != nil {
			return nil, config, err
		}
	} else if f.certificateFile == "" && !web.IsLoopback(host) {
		return nil, config, newUsageError("--listen %s is reachable from other machines; pass --tls-cert and --tls-key, or the --public-url of a proxy that has TLS", f.listen)
	}
	var certificate tls.Certificate
	scheme := "http"
	if f.certificateFile != "" {
		if certificate, err = tls.LoadX509KeyPair(f.certificateFile, f.keyFile); err != nil {
			return nil, config, newUsageError("--tls-cert and --tls-key: %v", err)
		}
		scheme, config.Certificate = "https", certificate.Leaf
		if names := certificate.Leaf.DNSNames; len(names) > 0 && certificate.Leaf.VerifyHostname(host) != nil {
			host = names[0]
		}
		if config.URL == nil && (strings.HasPrefix(host, "*") || certificate.Leaf.VerifyHostname(host) != nil) {
			return nil, config, newUsageError("the certificate in %s names no single host for login links; pass --public-url", f.certificateFile)
		}
	}
	if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.listen); err != nil {
		return nil, config, fmt.Errorf("--listen: %w", err)
	}
	if config.URL == nil {
		config.URL = &url.URL{Scheme: scheme, Host: strings.TrimSuffix(net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)), ":443")}
	}
	if f.certificateFile != "" {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
	return listener, config, nil
}

func parsePublicURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.String() != "https://"+parsed.Host {
		return nil, newUsageError("--public-url must be an https URL without a path, such as https://waybill.example.com, not %q", text)
	}
	return parsed, nil
}
