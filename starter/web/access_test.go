package web

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/store"
)

// stateSQL summarizes everything that a request can change.
const stateSQL = `SELECT concat_ws(' ', (SELECT count(*) FROM waybill.runs), (SELECT count(*) FROM waybill.actions),
	(SELECT string_agg(u::text, '') FROM waybill.uploads u), (SELECT count(*) FROM waybill.rejects WHERE closed_at IS NULL))`

// TestEveryRouteWithEveryRole requests each route with the IDs of the sender acme.
func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load("name: other\ntables: {t: {key: [id], columns: {id: text}}}", inboxFiles{"t.csv": "id\n1\n"})
	run := f.load(supplyDefinition, supplyFiles)
	// The operator is last, since its requests change what the others would see.
	clients := []client{{fixture: f}, f.newClient("other-operator", store.RoleOperator, "other", ""), f.newClient("other-sender", store.RoleSender, "supply", "bauer"),
		f.newClient("own-sender", store.RoleSender, "supply", "acme"), f.newClient("viewer", store.RoleViewer, "", ""), f.newClient("operator", store.RoleOperator, "", "")}
	columns := []string{"no token", "operator of another pipeline", "another sender", "the sender", "viewer", "operator"}
	const otherSender, operator = 2, 5

	failedUpload := uploadForm{"supply", "prices", "acme", "stock_2026-01-02.csv", "sku,price\nA1,1.50\nA2,2.50\nFORBIDDEN,1\n"}
	uploadPath, secondUploadPath := clients[operator].upload(failedUpload), clients[operator].upload(failedUpload)
	deliveryID := f.queryTexts("SELECT id FROM waybill.deliveries WHERE sender = 'acme'")[0]
	rejectID := f.queryTexts("SELECT id FROM waybill.rejects WHERE file_id = " + deliveryID)[0]
	deliveryPath, fix := "/p/supply/deliveries/"+deliveryID, url.Values{"id": {rejectID}, rejectID + ".price": {"still wrong"}}
	job, _, err := f.Store.GetLastInputJob(t.Context(), store.Scope{Pipeline: "supply", Schema: "supply"})
	requireNoError(t, err)

	get := func(path string) func() *http.Request {
		return func() *http.Request { return httptest.NewRequest(http.MethodGet, testOrigin+path, nil) }
	}
	post := func(path string, form url.Values) func() *http.Request {
		return func() *http.Request { return newFormRequest(path, form) }
	}
	cases := []struct {
		buildRequest func() *http.Request
		expected     [6]int
	}{
		{get("/static/console.css"), [6]int{200, 200, 200, 200, 200, 200}},
		{get("/login?token=UNKNOWN"), [6]int{401, 401, 401, 401, 401, 401}},
		{post("/logout", nil), [6]int{303, 303, 303, 303, 303, 303}},
		{get("/missing"), [6]int{401, 404, 404, 404, 404, 404}},
		{get("/"), [6]int{401, 200, 303, 303, 200, 200}},
		{get("/p/supply"), [6]int{401, 404, 403, 403, 200, 200}},
		{get("/p/supply/deliveries"), [6]int{401, 404, 403, 403, 200, 200}},
		{get(deliveryPath), [6]int{401, 404, 404, 200, 200, 200}},
		{get(deliveryPath + "/file"), [6]int{401, 404, 404, 200, 200, 200}},
		{get("/p/other/deliveries/" + deliveryID), [6]int{401, 404, 404, 404, 404, 404}},
		{get("/p/other@supply/deliveries/" + deliveryID), [6]int{401, 404, 404, 404, 404, 404}},
		{get("/p/supply/rejects"), [6]int{401, 404, 403, 403, 200, 200}},
		{get("/p/supply/rejects.csv?sender=acme"), [6]int{401, 404, 200, 200, 200, 200}},
		{get("/p/supply/rejects.csv?sender=acme&delivery=" + deliveryID), [6]int{401, 404, 404, 200, 200, 200}},
		{get("/p/supply/lookup?key=A1"), [6]int{401, 404, 403, 403, 200, 200}},
		{get("/p/supply/runs"), [6]int{401, 404, 403, 403, 200, 200}},
		{get("/p/supply/runs/" + run.ID), [6]int{401, 404, 403, 403, 200, 200}},
		{get("/p/supply/runs/" + run.ID + "/report"), [6]int{401, 404, 403, 403, 200, 200}},
		{get("/p/other/runs/" + run.ID), [6]int{401, 404, 403, 403, 404, 404}},
		{get("/p/other/runs/" + run.ID + "/report"), [6]int{401, 404, 403, 403, 404, 404}},
		{get("/p/supply/uploads?sender=acme"), [6]int{401, 404, 200, 200, 403, 200}},
		{get("/p/supply/template.csv?table=prices&sender=acme"), [6]int{401, 403, 200, 200, 403, 403}},
		{get(uploadPath), [6]int{401, 404, 404, 200, 200, 200}},
		{get(strings.Replace(uploadPath, "supply", "other", 1)), [6]int{401, 404, 404, 404, 404, 404}},
		{get(uploadPath + "/rejects.csv"), [6]int{401, 404, 404, 200, 200, 200}},
		{get(uploadPath + "/file"), [6]int{401, 404, 403, 403, 200, 200}},
		{post(uploadPath+"/retry", nil), [6]int{401, 404, 403, 403, 403, 303}},
		{post(secondUploadPath+"/discard", nil), [6]int{401, 404, 403, 403, 403, 303}},
		{post("/p/supply/rejects/check", fix), [6]int{401, 404, 403, 403, 403, 200}},
		{post("/p/supply/rejects/apply", fix), [6]int{401, 404, 403, 403, 403, 422}},
		{post("/p/other/rejects/dismiss", fix), [6]int{401, 409, 403, 403, 403, 409}},
		{post("/p/supply/rejects/dismiss", fix), [6]int{401, 404, 403, 403, 403, 303}},
		{post("/p/supply/runs", url.Values{"job": {job.Name}}), [6]int{401, 404, 403, 403, 403, 303}},
		{post("/p/other/deliveries/"+deliveryID+"/review", url.Values{"action": {"revert"}, "reason": {"test"}}), [6]int{401, 404, 403, 403, 403, 404}},
		{post(deliveryPath+"/preview", url.Values{"action": {"revert"}}), [6]int{401, 404, 403, 403, 403, 303}},
		{post(deliveryPath+"/review", url.Values{"action": {"revert"}, "reason": {"test"}}), [6]int{401, 404, 403, 403, 403, 303}},
		{failedUpload.buildRequest, [6]int{401, 404, 303, 303, 403, 303}},
	}

	untestedPatterns := map[string]bool{}
	for _, route := range f.listRoutes() {
		untestedPatterns[route.pattern] = true
	}
	for _, c := range cases {
		for i, client := range clients {
			request, stateBefore := c.buildRequest(), f.queryTexts(stateSQL)
			_, pattern := f.mux.Handler(request)
			delete(untestedPatterns, pattern)
			description, response := fmt.Sprintf("%s %s as %s", request.Method, request.URL.RequestURI(), columns[i]), client.send(request)
			assertEqual(t, description, response.Code, c.expected[i])
			if response.Code >= 400 {
				assertEqual(t, "state after "+description, f.queryTexts(stateSQL), stateBefore)
			}
			if body := response.Body.String(); i <= otherSender && (strings.Contains(body, "acme") || strings.Contains(body, "A3")) {
				t.Errorf("%s shows acme's data:\n%s", description, body)
			}
		}
	}
	assertEqual(t, "routes without a case", slices.Sorted(maps.Keys(untestedPatterns)), nil)
	f.assertRows("SELECT DISTINCT sender FROM waybill.uploads WHERE actor = 'other-sender'", "bauer")
}

func TestLoginLinkSetsAProtectedCookieUntilItsTokenEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	viewer := f.newClient("viewer", store.RoleViewer, "", "")
	type cookieAttributes struct {
		Name, Value        string
		HTTPOnly, IsSecure bool
		SameSite           http.SameSite
	}
	logIn := func() cookieAttributes {
		response := client{fixture: f}.get("/login?token=" + viewer.secret)
		assertEqual(t, "redirect", response.Header().Get("Location"), "/")
		cookie, err := http.ParseSetCookie(response.Header().Get("Set-Cookie"))
		requireNoError(t, err)
		return cookieAttributes{cookie.Name, cookie.Value, cookie.HttpOnly, cookie.Secure, cookie.SameSite}
	}
	assertEqual(t, "cookie", logIn(), cookieAttributes{"waybill-console8234", viewer.secret, true, false, http.SameSiteLaxMode})
	f.URL = &url.URL{Scheme: "https", Host: "console.example"}
	assertEqual(t, "cookie under TLS", logIn(), cookieAttributes{"__Host-waybill-console", viewer.secret, true, true, http.SameSiteLaxMode})
	f.assertRows("SELECT encode(secret_hash, 'hex') FROM waybill.tokens t WHERE strpos(t::text, '"+viewer.secret+"') = 0", fmt.Sprintf("%x", sha256.Sum256([]byte(viewer.secret))))
	assertContains(t, viewer.getPage("/"), "Nothing has been loaded yet")

	expired := f.newClient("expired", store.RoleViewer, "", "")
	f.executeSQL("UPDATE waybill.tokens SET expires_at = now() WHERE name = 'expired'")
	requireNoError(t, f.Store.RevokeToken(t.Context(), "viewer"))
	for _, c := range []client{viewer, expired} {
		assertEqual(t, "statuses of a page and of the link", []int{c.get("/").Code, c.get("/login?token=" + c.secret).Code}, []int{401, 401})
	}
}

func TestForeignHostsAndCrossOriginWritesAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	operator := f.newClient("operator", store.RoleOperator, "", "")
	for _, c := range []struct {
		host, header, value string
		expected            int
	}{
		{"127.0.0.1:8234", "Sec-Fetch-Site", "same-origin", 303},
		{"localhost:9000", "Origin", "http://localhost:9000", 303},
		{"127.0.0.1:8234", "Sec-Fetch-Site", "cross-site", 403},
		{"127.0.0.1:8234", "Sec-Fetch-Site", "same-site", 403},
		{"127.0.0.1:8234", "Origin", "http://127.0.0.1:8233", 403},
		{"rebound.example:8234", "Sec-Fetch-Site", "same-origin", 421},
		{"127.0.0.1.example", "Sec-Fetch-Site", "same-origin", 421},
	} {
		request := newFormRequest("/logout", nil)
		request.Host = c.host
		request.Header.Set(c.header, c.value)
		assertEqual(t, fmt.Sprint(c), operator.send(request).Code, c.expected)
	}
	assertEqual(t, "policy", operator.get("/").Header().Get("Content-Security-Policy"),
		"default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
}

func TestOnlyAnUnrestrictedOperatorGetsTemporalsCredential(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	path := "/p/supply/runs/" + f.load(supplyDefinition, supplyFiles).ID
	assertContains(t, f.newClient("operator", store.RoleOperator, "", "").getPage(path), "credential=true")
	assertContains(t, f.newClient("restricted", store.RoleOperator, "supply", "").getPage(path), "credential=false")
	assertContains(t, f.newClient("viewer", store.RoleViewer, "", "").getPage(path), "credential=false")
}
