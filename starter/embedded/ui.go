package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/headers"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"

	"github.com/waybill-etl/waybill/internal/home"
)

type uiServer struct{ http *http.Server }

// UI serves Temporal's web UI on a loopback port; port 0 is any free one.
func (Servers) UI(_ context.Context, temporalDir string, service home.Service, port int) (home.Server, error) {
	handler, err := newUIHandler(service.Temporal, getCredentialPath(temporalDir))
	if err != nil {
		return nil, fmt.Errorf("cannot set up the web UI: %w", err)
	}
	listener, err := net.Listen("tcp", formatLoopbackAddress(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is in use, so the web UI cannot listen on it; pass another with --ui-port", port)
	}
	if err != nil {
		return nil, fmt.Errorf("the web UI cannot listen (%w); pass another port with --ui-port", err)
	}
	server := &http.Server{
		Addr:              listener.Addr().String(),
		Handler:           requireLoopbackHost(requireToken(service.UIToken, temporalDir, handler)),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() { _ = server.Serve(listener) }()
	return uiServer{server}, nil
}

func (s uiServer) Address() string { return s.http.Addr }

func (s uiServer) Stop() { _ = s.http.Close() }

// newUIHandler mounts the UI's routes. The library's own server always opens a port of its own,
// which would bypass requireLoopbackHost and requireToken.
func newUIHandler(temporalAddress, credentialPath string) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress: temporalAddress,
		TLS:                 config.TLS{CaFile: credentialPath, CertFile: credentialPath, KeyFile: credentialPath, EnableHostVerification: true},
		EnableUI:            true,
		DefaultNamespace:    namespace,
		DisableNewsFetch:    true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	const httpsOnlyCookie = false
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	e.Use(middleware.Secure(), csrf.EnsureTokenCookie(httpsOnlyCookie),
		middleware.CSRFWithConfig(csrf.MiddlewareConfig(settings, httpsOnlyCookie)))
	route.SetRenderRoute(e, "/")
	return e, errors.Join(
		route.SetAPIRoutes(e, settings, []api.Middleware{headers.WithForwardHeaders([]string{"Caller-Type"})}),
		route.SetUIRoutes(e, "", assets, settings),
	)
}

// requireLoopbackHost rejects other Host headers, which prevents DNS rebinding. Any port is accepted,
// since an SSH tunnel may change it.
func requireLoopbackHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.ToLower((&url.URL{Host: r.Host}).Hostname()) {
		case loopback, "localhost", "::1":
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Open this page as localhost or "+loopback+".", http.StatusForbidden)
		}
	})
}
