// Package web is the console: server-rendered pages on which people read and decide about deliveries, rejects and runs.
// It calls the run client and the queries that the command line calls.
package web

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/starter/runclient"
)

// Runs is the part of runclient.Client that the console uses.
type Runs interface {
	StartRun(ctx context.Context, job store.Job) (runclient.Handle, error)
	StartStoredJob(ctx context.Context, job store.Job, runName string) (runclient.Handle, error)
	WaitForRun(ctx context.Context, handle runclient.Handle) (ledger.Run, error)
}

// Config is what a Server needs.
type Config struct {
	Store *store.Store
	Runs  Runs
	// URL is the origin at which users reach the console.
	URL *url.URL
	// Certificate, if set, adds the host names that it is valid for to that of URL.
	Certificate *x509.Certificate
	// FormatWorkflowURL, if set, returns the address of a run in Temporal's UI. With withCredential, the address also logs in there.
	FormatWorkflowURL func(handle runclient.Handle, withCredential bool) string
	Limits            UploadLimits
}

// UploadLimits bound the size of an upload, and the number of each token's uploads.
type UploadLimits struct {
	MaxBytes   int64
	MaxPerHour int
}

// Server is the console's http.Handler.
type Server struct {
	Config
	mux         *http.ServeMux
	crossOrigin *http.CrossOriginProtection
	// uploadQueued wakes DispatchUploads, and receivingTokens has the ID of each token with an upload in progress.
	uploadQueued    chan struct{}
	receivingTokens sync.Map
}

// NewServer returns a Server. Its uploads load only while some process runs DispatchUploads.
func NewServer(config Config) (*Server, error) {
	s := &Server{Config: config, mux: http.NewServeMux(), crossOrigin: http.NewCrossOriginProtection(), uploadQueued: make(chan struct{}, 1)}
	for _, route := range s.listRoutes() {
		s.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { s.serveRoute(w, r, route) })
	}
	return s, s.crossOrigin.AddTrustedOrigin(config.URL.String())
}

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	switch {
	case !s.isOwnHost((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "This console does not answer for that host name. Behind a proxy, pass its address as --public-url.", http.StatusMisdirectedRequest)
	case s.crossOrigin.Check(r) != nil:
		http.Error(w, "A request from another site cannot change anything here.", http.StatusForbidden)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// isOwnHost refuses the names that DNS rebinding would use. A proxy or a tunnel may send a loopback name.
func (s *Server) isOwnHost(name string) bool {
	return IsLoopback(name) || strings.EqualFold(name, s.URL.Hostname()) || s.Certificate != nil && s.Certificate.VerifyHostname(name) == nil
}

// IsLoopback reports whether a host name or an IP address is this machine's loopback.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
