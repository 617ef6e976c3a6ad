package embedded

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/home"
)

func TestUI(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	service := home.Service{Temporal: startServerProcess(t, dir).address, UIToken: "secret"}
	ui, err := Servers{}.UI(t.Context(), dir, service, 0)
	requireNoError(t, err)
	defer ui.Stop()

	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	var cookies []*http.Cookie
	const namespaces = "/api/v1/namespaces"
	for _, test := range []struct {
		method, host, path string
		status             int
		body               string
	}{
		{"GET", ui.Address(), "/", 401, "waybill up"},
		{"GET", ui.Address(), namespaces + "?token=wrong", 401, "waybill up"},
		{"DELETE", ui.Address(), namespaces + "/default/schedules/any", 401, "waybill up"},
		{"GET", ui.Address(), "/" + namespaces + "?token=secret", 200, `"default"`},
		{"GET", ui.Address(), "/", 200, "/_app/"},
		{"GET", "localhost:9999", namespaces, 200, `"default"`},
		{"GET", "[::1]:9999", "/api/v1/settings", 200, `"DisableNewsFetch":true`},
		{"GET", "example.com", "/", 403, "as localhost"},
		{"GET", "localhost.example.com:8233", namespaces, 403, "as localhost"},
		{"POST", ui.Address(), namespaces + "/default/workflows/any/terminate", 400, "csrf"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), test.method, "http://"+ui.Address()+test.path, http.NoBody)
		requireNoError(t, err)
		request.Host = test.host
		if test.host != ui.Address() {
			for _, cookie := range cookies {
				request.AddCookie(cookie)
			}
		}
		response, err := browser.Do(request)
		requireNoError(t, err)
		if test.host == ui.Address() {
			cookies = jar.Cookies(request.URL)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != test.status || !strings.Contains(string(body), test.body) {
			t.Errorf("%+v: status %d, body %.600s", test, response.StatusCode, body)
		}
	}

	port := netip.MustParseAddrPort(ui.Address()).Port()
	if _, err := (Servers{}).UI(t.Context(), dir, service, int(port)); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("on a busy port, UI: %v", err)
	}
}
