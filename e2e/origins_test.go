package e2e

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin/origintest"
)

const ordersDefinition = `name: orders
tables:
  orders: {files: "{shop}/orders*.csv", mode: append, min_file_age: 0s, columns: {shop: text, id: integer, note: text}}
derived:
  shops: SELECT shop, count(*) FROM orders GROUP BY shop
`

func formatOrder(id int, note string) string { return fmt.Sprintf("id,note\n%d,%s\n", id, note) }

const signedQuery = "signature=query-secret"

// startHTTPS serves one order at any path, to a request with signedQuery. It returns its URL, and the variable that trusts it.
func (env *testEnv) startHTTPS() (url, variable string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != signedQuery {
			http.Error(w, "wrong signature", http.StatusForbidden)
			return
		}
		http.ServeContent(w, r, "", time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC), strings.NewReader(formatOrder(1, "")))
	}))
	env.t.Cleanup(server.Close)
	return server.URL, "SSL_CERT_FILE=" + env.resolvePath(env.writeFile("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
}

// assertNoSecrets searches texts, and the jobs, runs and deliveries. Each credential in these tests has the word "secret".
func (env *testEnv) assertNoSecrets(texts ...string) {
	env.t.Helper()
	for _, table := range []string{"jobs", "runs", "steps", "step_errors", "files", "locations", "cached_downloads"} {
		texts = append(texts, env.queryText("SELECT t::text FROM waybill."+table+" t"))
	}
	for _, text := range texts {
		if before, _, found := strings.Cut(text, "secret"); found {
			env.t.Errorf("a credential follows %q", before[max(0, len(before)-200):])
		}
	}
}

func TestWorkersFetchFromOriginsWithoutASharedDisk(t *testing.T) {
	t.Parallel()
	s3, sftp, gpg := origintest.StartS3(t, "bucket"), origintest.StartSFTP(t), origintest.NewGnuPG(t)
	env, startTemporal := newEnvWithDatabase(t).withExternalTemporal(t)
	startTemporal()
	httpsURL, trustVariable := env.startHTTPS()
	wrongKey, wrongPassword := sftp.WithNewPort(t), sftp.WithNewPort(t)
	_, otherHostKey := origintest.NewSSHKey(t)
	// Only the workers have credentials.
	credentials := slices.Concat(s3.ListVariables(), sftp.ListVariables(), wrongKey.ListVariables(), wrongPassword.ListVariables(), []string{
		wrongKey.WriteKnownHosts(otherHostKey), wrongPassword.FormatVariable("WAYBILL_SFTP_PASSWORD", "wrong-secret"), trustVariable,
		"WAYBILL_HTTPS_QUERY_127_0_0_1=" + signedQuery, "WAYBILL_PGP_KEY_FILE=" + gpg.KeyFile, "WAYBILL_PGP_PASSPHRASE=" + origintest.PGPPassphrase})
	var workers []*process
	for range 2 {
		workerEnv := env.withVariables(credentials...)
		workerEnv.directory = t.TempDir()
		workers = append(workers, workerEnv.withVariables("TMPDIR="+workerEnv.directory).startWorker("--slots", "1"))
	}

	const objectCount = 1100
	objects := map[string]string{}
	for i := range objectCount {
		objects[fmt.Sprintf("s3/orders_%s.csv", time.Date(2020, time.January, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly))] = formatOrder(i, "")
	}
	s3.WriteObjects("s3://bucket/in/", objects)
	largeNote := strings.Repeat("x", 1<<20)
	encrypted := gpg.Encrypt(formatOrder(2, "encrypted"), "partner")
	sftp.WriteFile("in/sftp/orders1.csv", formatOrder(1, largeNote))
	sftp.WriteFile("in/sftp/orders2.csv.gpg", encrypted)
	sftp.WriteFile("in/sftp/orders3.csv.gpg", encrypted[:len(encrypted)-10])
	sftp.CallAfter(1<<19, sftp.DropConnections)
	env.writeFile("orders.yaml", ordersDefinition+"retention: {files: 0}\n")
	paths := []string{"orders.yaml", "s3://bucket/in/", sftp.URL + "/in/", httpsURL + "/https/orders.csv", "--out", "s3://bucket/in/out"}
	const shopsSQL = "SELECT shop, count(*), count(DISTINCT id) FROM orders GROUP BY 1 ORDER BY 1"

	t.Log("a dry run, and then a first load, in which a connection drops")
	dryRun := env.runPipelineWithStatus(3, append(paths, "--dry-run", "--archive", "s3://bucket/done", "--archive", sftp.URL+"/done")...)
	env.assertEqual("objects after a dry run", len(s3.ListKeys("s3://bucket/in/")), objectCount)
	s3.CallAfter(1<<19, s3.DropConnections)
	run := env.runPipelineWithStatus(3, paths...)
	env.assertEqual("ledger of the dry run", dryRun.Tables, run.Tables)
	env.assertQueryResult(shopsSQL, "https|1|1 s3|1100|1100 sftp|2|2")
	env.assertEqual("held file", run.Held[0].File, sftp.URL+"/in/sftp/orders3.csv.gpg")
	env.assertContains(run.Held[0].Cause, "cut short")
	for i, worker := range workers {
		if !strings.Contains(worker.stderr.String(), "run="+run.ID+" step=Fetch") {
			t.Errorf("worker %d fetched none of the run's batches", i+1)
		}
	}
	env.assertEqual("outputs", run.Outputs, []string{"s3://bucket/in/out/shops.csv", "s3://bucket/in/out/report.html"})
	env.assertEqual("export", s3.ReadObjects("s3://bucket/in/out/")["shops.csv"], "shop,count\nhttps,1\ns3,1100\nsftp,2\n")
	if size := len(env.getHistoryJSON(run.ID)); size > 200_000 {
		t.Errorf("the history has %d bytes", size)
	}

	t.Log("two origins refuse the worker, and an upload is in progress")
	sftp.WriteFile("in/sftp/orders3.csv.gpg", gpg.Encrypt(formatOrder(3, ""), ""))
	upload := formatOrder(4, largeNote)
	var continueUpload func()
	continueUpload = func() {
		upload += "5,\n"
		sftp.WriteFile("in/sftp/orders4.csv", upload)
		sftp.CallAfter(1<<18, continueUpload)
	}
	continueUpload()
	result := env.runCommandWithStatus(1, env.buildRunArgs(append(paths, wrongKey.URL+"/in/", wrongPassword.URL+"/in/")...)...)
	sftp.CallAfter(0, nil)
	failedRun := decodeJSON[ledger.Run](env, result.stdout)
	env.assertQueryResult(shopsSQL, "https|1|1 s3|1100|1100 sftp|3|3")
	env.assertEqual("known files", failedRun.Tables["orders"].FilesSkipped, objectCount+3)
	env.assertEqual("pending file", failedRun.Pending[0].File, sftp.URL+"/in/sftp/orders4.csv")
	report := s3.ReadObjects("s3://bucket/in/out/")["report.html"]
	for _, text := range []string{result.stderr, failedRun.Error, report} {
		env.assertContains(text, wrongKey.URL+"/in/ is unreachable: the host key", wrongPassword.URL+"/in/ is unreachable: the server refused the login")
	}
	env.assertContains(env.mustRunCommand("runs", failedRun.ID), "published, with a failure at an origin")

	t.Log("a schedule archives what is loaded")
	sftp.WriteFile("in/sftp/orders4.csv", formatOrder(4, "complete"))
	env.mustRunCommand("schedule", "create", "nightly", "--cron", "@yearly", "orders.yaml", sftp.URL+"/in/", "--archive", sftp.URL+"/done", "--schema", env.schema, "--out", "s3://bucket/out")
	env.mustRunCommand("schedule", "trigger", "nightly")
	env.waitForQueryResult("SELECT status FROM waybill.runs WHERE definition->>'name' = 'nightly' AND finished_at IS NOT NULL", "succeeded")
	env.assertQueryResult(shopsSQL, "https|1|1 s3|1100|1100 sftp|4|4")
	env.assertEqual("files on the server", slices.Sorted(maps.Keys(origintest.ReadFiles(t, sftp.Directory))),
		[]string{"done/sftp/orders1.csv", "done/sftp/orders2.csv.gpg", "done/sftp/orders3.csv.gpg", "done/sftp/orders4.csv"})
	env.assertNoStagingLeft()

	t.Log("credentials in a URL cannot reach another process")
	withPassword := strings.Replace(sftp.URL, "@", ":"+origintest.SFTPPassword+"@", 1) + "/in/"
	refusals := env.runCommandWithStatus(2, "run", "orders.yaml", withPassword).stderr +
		env.runCommandWithStatus(2, "schedule", "create", "signed", "--every", "24h", "orders.yaml", httpsURL+"/a/orders.csv?"+signedQuery).stderr
	env.assertContains(refusals, "set WAYBILL_SFTP_PASSWORD_127_0_0_1 for the worker", "set WAYBILL_HTTPS_QUERY_127_0_0_1 for the worker")
	env.assertNoSecrets(refusals, result.stdout, result.stderr, report, workers[0].stderr.String(), workers[1].stderr.String(),
		env.getDecodedHistory(run.ID), env.getDecodedHistory(failedRun.ID))

	t.Log("init reads each origin")
	s3.WriteObjects("s3://bucket/draft/", map[string]string{"parts.csv": "part,weight\nbolt,1.5\nnut,0.5\n"})
	definition := env.withVariables(credentials...).mustRunCommand("init", "s3://bucket/draft/", sftp.URL+"/done/sftp/*.gpg", httpsURL+"/orders.csv")
	env.assertContains(definition, "weight", "note")
}

func TestCredentialsInAURLStayInTheCommand(t *testing.T) {
	t.Parallel()
	sftp, gpg, env := origintest.StartSFTP(t), origintest.NewGnuPG(t), newEnvWithDatabase(t)
	httpsURL, trustVariable := env.startHTTPS()
	env = env.withVariables(sftp.ListVariables()[0], trustVariable, "WAYBILL_PGP_KEY_FILE="+gpg.KeyFile, "WAYBILL_PGP_PASSPHRASE="+origintest.PGPPassphrase)
	sftp.WriteFile("sftp/orders.csv", formatOrder(2, ""))
	env.writeFile("inbox/local/orders.csv.asc", gpg.Encrypt(formatOrder(3, "plaintext"), "", "--armor"))
	withPassword := strings.Replace(sftp.URL, "@", ":"+origintest.SFTPPassword+"@", 1)
	result := env.runCommandWithStatus(1, "run", "--schema", env.schema, "--out", "out", env.writeFile("orders.yaml", ordersDefinition), "inbox", withPassword+"/",
		httpsURL+"/https/orders.csv?"+signedQuery, httpsURL+"/expired/orders.csv?signature=old-secret", "--archive", "done", "--archive", sftp.URL+"/done")
	env.assertQueryResult("SELECT shop, id FROM orders ORDER BY id", "https|1 sftp|2 local|3")
	env.assertContains(result.stdout, "2 files archived")
	env.assertContains(result.stderr, httpsURL+"/expired/orders.csv is unreachable: the server answered 403")
	env.assertNoSecrets(result.stdout, result.stderr, env.readFile("out/report.html"), strings.Join(slices.Collect(maps.Values(origintest.ReadFiles(t, env.resolvePath(".home/temporal")))), ""))

	id := env.queryText("SELECT id FROM waybill.deliveries WHERE sender = 'local'")
	env.assertEqual("retained bytes", env.mustRunCommand("deliveries", "orders.yaml", "--schema", env.schema, "--get", id), formatOrder(3, "plaintext"))
	env.mustRunCommand("revert", "orders.yaml", "--schema", env.schema, httpsURL+"/https/orders.csv?"+signedQuery)
	env.assertQueryResult("SELECT shop FROM orders ORDER BY id", "sftp local")
}

func TestInvalidOriginArguments(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t).withVariables("AWS_EC2_METADATA_DISABLED=true")
	env.writeFile("orders.yaml", ordersDefinition)
	env.writeFile("replace.yaml", strings.Replace(ordersDefinition, "mode: append", "mode: replace", 1))
	env.requireNoError(os.Mkdir(env.resolvePath("inbox"), 0o755))
	for arguments, expected := range map[string]string{
		"replace.yaml inbox --archive done":                           "cannot be used with the table orders",
		"orders.yaml inbox --archive .":                               "contains the input",
		"orders.yaml inbox --archive sftp://me@127.0.0.1:1/done":      "within their origin",
		"orders.yaml inbox sftp://me@127.0.0.1:1/in --archive done":   "has no destination for sftp://me@127.0.0.1:1/in",
		"orders.yaml inbox --archive done --archive other":            "given twice",
		"orders.yaml inbox --out sftp://me@127.0.0.1:1/out":           "--out takes a directory or an s3:// URL",
		"orders.yaml ftp://me@127.0.0.1:1/in":                         "ftp:// URLs are not supported",
		"orders.yaml https://127.0.0.1:1/a?1 https://127.0.0.1:1/a?2": "different passwords or queries",
	} {
		env.assertContains(env.runCommandWithStatus(2, append([]string{"run"}, strings.Fields(arguments)...)...).stderr, expected)
	}
}
