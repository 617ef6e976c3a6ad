package e2e

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/store"
)

// logIn opens a login link with client, and returns the URL of the page that it leads to.
func (env *testEnv) logIn(client *http.Client, link string) string {
	env.t.Helper()
	client.Jar, _ = cookiejar.New(nil) // it never fails
	response, err := client.Get(link)
	env.requireNoError(err)
	defer response.Body.Close()
	env.assertEqual("status after the login", response.StatusCode, http.StatusOK)
	return response.Request.URL.String()
}

// postUpload sends a file to the table prices, and requires that it is acknowledged.
func (env *testEnv) postUpload(client *http.Client, pageURL, name, text string) {
	env.t.Helper()
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	env.requireNoError(writer.WriteField("table", "prices"))
	file, err := writer.CreateFormFile("file", name)
	env.requireNoError(err)
	_, err = io.WriteString(file, text)
	env.requireNoError(err)
	env.requireNoError(writer.Close())
	response, err := client.Post(pageURL, writer.FormDataContentType(), &body)
	env.requireNoError(err)
	defer response.Body.Close()
	env.assertEqual("status after the upload", response.StatusCode, http.StatusOK)
}

func TestKilledUpLosesNoAcknowledgedUpload(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	up := env.startUp()
	env.loadSupplyInbox()
	client := new(http.Client)
	pageURL := env.logIn(client, env.createLink("acme", "sender", "--sender", "acme"))

	// The lock keeps the first upload in its run, and the others in the queue.
	conn, err := pgx.Connect(t.Context(), env.databaseURL)
	env.requireNoError(err)
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK "+env.schema+".prices IN EXCLUSIVE MODE")
	env.requireNoError(err)
	for day := 3; day <= 5; day++ {
		env.postUpload(client, pageURL, fmt.Sprintf("2026-01-0%d.csv", day), fmt.Sprintf("sku,description,price\nA1,Bolt,%d\nA2,Washer,2.50\nA4,Spring,4.50\n", day))
	}
	env.waitUntil("the first upload's run has begun", func() bool {
		return env.queryText("SELECT count(*) FROM waybill.runs WHERE finished_at IS NULL") == "1"
	})
	up.kill()
	env.requireNoError(conn.Close(t.Context()))
	env.assertQueryResult("SELECT count(*) FROM waybill.uploads WHERE finished_at IS NULL", "3")

	env.startUp()
	env.waitUntil("the queue is empty", func() bool {
		return env.queryText("SELECT count(*) FROM waybill.uploads WHERE finished_at IS NULL") == "0"
	})
	env.assertQueryResult("SELECT price FROM prices_history WHERE sku = 'A1' ORDER BY valid_from", "1.5 1.75 3 4 5")
	env.assertQueryResult("SELECT status, count(*) FROM waybill.runs WHERE definition ? 'upload_id' GROUP BY 1", "succeeded|3")
}

func TestServeHasTLSAndTokensAreChecked(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	env.startUp()
	env.loadSupplyInbox()

	// A test server supplies a certificate for 127.0.0.1, and a client that trusts it.
	certificateSource := httptest.NewTLSServer(nil)
	defer certificateSource.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certificateSource.TLS.Certificates[0].PrivateKey)
	env.requireNoError(err)
	env.writeFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	env.writeFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateSource.Certificate().Raw})))
	startServe := func(args ...string) (address string) {
		p := env.startCommand(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
		env.waitUntil("serve listens", func() bool { return strings.Contains(p.stdout.String(), "listens on") || !p.isRunning() })
		match := regexp.MustCompile(`listens on (\S+)\.\n`).FindStringSubmatch(p.stdout.String())
		if match == nil {
			t.Fatalf("serve did not start:\n%s", p.stderr.String())
		}
		return match[1]
	}
	address := startServe("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	client := certificateSource.Client()
	pageURL := env.logIn(client, env.createLink("acme", "sender", "--sender", "acme"))
	env.assertEqual("the sender's page", pageURL, "https://"+address+"/p/supply@"+env.schema+"/uploads")
	env.postUpload(client, pageURL, "today.csv", "sku,description,price\nA1,Bolt,2\nA2,Washer,2.50\nA4,Spring,4.50\n")
	env.waitUntil("the upload has loaded", func() bool { return env.queryText("SELECT price FROM prices WHERE sku = 'A1'") == "2" })

	address = startServe("--public-url", "https://console.example/")
	env.assertContains(env.createLink("audit", "viewer", "--expires", "12h"), "https://console.example/login?token=")
	for host, expected := range map[string]int{"console.example": http.StatusUnauthorized, "other.example": http.StatusMisdirectedRequest} {
		request, err := http.NewRequest(http.MethodGet, "http://"+address, nil)
		env.requireNoError(err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		env.requireNoError(err)
		env.requireNoError(response.Body.Close())
		env.assertEqual("status for the host "+host, response.StatusCode, expected)
	}

	env.mustRunCommand("token", "revoke", "acme")
	isRevoked := map[string]bool{}
	for _, token := range decodeJSON[struct{ Tokens []store.Token }](env, env.mustRunCommand("token", "list", "--json")).Tokens {
		if token.Pipeline != "" {
			isRevoked[token.Name] = token.RevokedAt != nil
		}
	}
	env.assertEqual("revoked tokens", isRevoked, map[string]bool{"acme": true, "audit": false})

	env.writeFile("shared.yaml", "name: shared\ntables: {prices: {files: '{supplier}/stock_{as_of}.csv', key: [sku], columns: {supplier: text, sku: text}}}")
	env.mustRunCommand("run", "shared.yaml", "inbox/acme")
	for _, c := range []struct {
		status         int
		args, expected string
	}{
		{2, "token create x --role sender --pipeline shared --sender acme", "its key lacks the sender's column supplier, so a file could overwrite another sender's rows"},
		{2, "token create x --role sender", "needs --pipeline and --sender"},
		{2, "token create x --role viewer --sender acme", "only for --role sender"},
		{2, "token create x --role viewer --expires forever", "--expires must be a duration"},
		{1, "token create audit --role viewer", `a token named "audit" exists`},
		{2, "token revoke acme", "no live token"},
		{2, "serve --listen :0", "pass --tls-cert and --tls-key"},
		{2, "serve --public-url http://console.example", "must be an https URL"},
	} {
		env.assertContains(env.runCommandWithStatus(c.status, strings.Fields(c.args)...).stderr, c.expected)
	}
}
