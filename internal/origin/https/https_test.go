package https

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/remote"
)

// startServer makes the package's client trust a local server until the test ends.
func startServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	transport, previous := newTransport(), client.Transport
	transport.TLSClientConfig, client.Transport = server.Client().Transport.(*http.Transport).TLSClientConfig, transport
	t.Cleanup(func() {
		client.Transport = previous
		server.Close()
	})
	return server.URL
}

// fetch lists and downloads a URL as a user gave it.
func fetch(t *testing.T, url string) (object origin.Object, text string, err error) {
	location, credentials, err := origin.SplitCredentials(url)
	if err != nil {
		t.Fatal(err)
	}
	origin.ParseAddress(location).SetCredentials(credentials)
	objects, err := remote.List(t.Context(), Storage{}, location, nil)
	if err != nil {
		return object, "", err
	}
	content, err := remote.Download(t.Context(), Storage{}, objects[0], new(atomic.Int64))
	if err != nil {
		return objects[0], "", err
	}
	data, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	return objects[0], string(data), err
}

func TestCredentialsReachOnlyTheirServer(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%s|%s|%s", r.RequestURI, r.Header.Get("Authorization"), r.Referer())
	}
	other := startServer(t, echo)
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodHead: // as for a URL that is signed for GET
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/moved.csv":
			http.Redirect(w, r, other+"/target.csv", http.StatusFound)
		default:
			echo(w, r)
		}
	})
	t.Setenv("WAYBILL_HTTPS_TOKEN", "for-no-host")
	for _, name := range []string{"TOKEN", "QUERY"} {
		t.Setenv(origin.ParseAddress(url).FormatVariable("WAYBILL_HTTPS_"+name), strings.ToLower(name))
	}
	withPassword := strings.Replace(url, "://", "://me:pw@", 1)
	for url, expected := range map[string]string{
		url + "/a%20%C3%A9%2Fb.csv":       "/a%20%C3%A9%2Fb.csv?query|Bearer token|",
		withPassword + "/a.csv?sig=a%2Bb": "/a.csv?sig=a%2Bb|Basic bWU6cHc=|",
		url + "/moved.csv?sig=1":          "/target.csv||",
	} {
		if _, actual, err := fetch(t, url); actual != expected || err != nil {
			t.Errorf("%s gives %q and the error %v, expected %q", url, actual, err, expected)
		}
	}
}

func TestErrorsNameTheCauseWithoutCredentials(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	check := func(url, expected string) {
		if _, _, err := fetch(t, strings.Replace(url, "://", "://me:secret@", 1)+"?sig=secret"); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives the error %v, expected one with %q and no credentials", url, err, expected)
		}
	}
	check(untrusted.URL+"/a.csv", "SSL_CERT_FILE")
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/denied.csv":
			http.Error(w, r.RequestURI, http.StatusForbidden)
		case "/downgraded.csv":
			http.Redirect(w, r, "http://"+r.Host+r.RequestURI, http.StatusFound)
		case "/loop.csv":
			http.Redirect(w, r, r.RequestURI, http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	})
	check(url+"/denied.csv", "403 Forbidden; check the worker's WAYBILL_HTTPS_")
	check(url+"/downgraded.csv", "not https://")
	check(url+"/loop.csv", "more than 10 times")
	check(url+"/missing.csv", "does not exist")
}

func TestOnlyAWholeResponseOfOneVersionIsAccepted(t *testing.T) {
	var getCount atomic.Int64
	modTime := time.Date(2026, time.November, 1, 0, 0, 0, 0, time.UTC)
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			getCount.Add(1)
		}
		switch r.URL.Path {
		case "/dropped.csv":
			if w.Header().Set("Content-Length", "5"); r.Method == http.MethodGet && getCount.Load() == 1 {
				_, _ = io.WriteString(w, "wh")
				return
			}
			_, _ = io.WriteString(w, "whole")
		case "/growing.csv":
			http.ServeContent(w, r, "", modTime, strings.NewReader(strings.Repeat("x", 1+int(getCount.Load()))))
		case "/generated.csv":
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Cache-Control", "no-store")
			_, _ = io.WriteString(w, "whole")
		}
	})
	for _, name := range []string{"/dropped.csv", "/generated.csv"} {
		object, text, err := fetch(t, url+name)
		if diff := cmp.Diff([]string{origin.NoVersion, "whole"}, []string{object.Version, text}); diff != "" || err != nil {
			t.Errorf("%s: %v (-expected +actual):\n%s", name, err, diff)
		}
	}
	if _, _, err := fetch(t, url+"/growing.csv"); !errors.Is(err, origin.ErrChanged) {
		t.Errorf("a growing file gives the error %v, expected ErrChanged", err)
	}
}
