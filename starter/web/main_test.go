package web

import (
	"bytes"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/export"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter/runclient"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// inlineRuns implements Runs with the real engine and without Temporal. A run has finished when its start returns.
type inlineRuns struct {
	store *store.Store
	mu    sync.Mutex
}

func (r *inlineRuns) StartRun(ctx context.Context, job store.Job) (runclient.Handle, error) {
	job.Name = runclient.NewRunName(job.Spec.Name)
	if err := r.store.SaveJob(ctx, job); err != nil {
		return runclient.Handle{}, err
	}
	return r.StartStoredJob(ctx, job, job.Name)
}

func (r *inlineRuns) StartStoredJob(ctx context.Context, job store.Job, runName string) (runclient.Handle, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, err := r.store.BeginRun(ctx, job.Name, runName, runName)
	if err != nil || run.Released {
		return runclient.NewHandle(run), err
	}
	status, cause := ledger.Succeeded, ""
	err = r.runSteps(ctx, run)
	if failure := fault.AsNonRetryable(err); failure != nil {
		status, cause, err = ledger.Failed, failure.Error(), r.store.RecordFailure(ctx, run.Execution, failure)
	}
	if err != nil {
		return runclient.Handle{}, err
	}
	if err := r.store.StopRun(ctx, run, status, cause); err != nil {
		return runclient.Handle{}, err
	}
	return runclient.NewHandle(run), r.store.ReleaseRun(ctx, run)
}

func (r *inlineRuns) WaitForRun(ctx context.Context, handle runclient.Handle) (ledger.Run, error) {
	return r.store.GetRunSummary(ctx, handle.Execution)
}

func (r *inlineRuns) runSteps(ctx context.Context, run store.Run) error {
	attempt := func(kind dag.Kind, table string, chunk int) store.Attempt {
		return store.Attempt{Execution: run.Execution, Kind: kind, Task: store.Task{Table: table, Chunk: chunk}, Number: 1}
	}
	extracted, err := store.RunStepOnce(ctx, r.store, attempt(dag.Extract, "", 0), load.Extract)
	for _, work := range extracted.Tables {
		for i := 0; i < len(work.Chunks) && err == nil; i++ {
			_, err = store.RunStepOnce(ctx, r.store, attempt(dag.Validate, work.Table, i+1), load.Validate)
		}
		if err == nil && !work.Idle {
			_, err = store.RunStepOnce(ctx, r.store, attempt(dag.Reconcile, work.Table, 0), load.Reconcile)
		}
	}
	if err == nil {
		_, err = store.RunStepOnce(ctx, r.store, attempt(dag.Upsert, "", 0), load.Upsert)
	}
	if err == nil && !run.Job.DryRun {
		_, err = store.RunStepOnce(ctx, r.store, attempt(dag.Report, "", 0), export.Report)
	}
	return err
}

// fixture is a console on a database of its own.
type fixture struct {
	*Server
	t         testing.TB
	directory string
}

const testOrigin = "http://127.0.0.1:8234"

func newFixture(t testing.TB) *fixture {
	t.Helper()
	pool, err := pg.Connect(t.Context(), testenv.Database(t)+"&synchronous_commit=off", 6)
	requireNoError(t, err)
	t.Cleanup(pool.Close)
	requireNoError(t, migrations.Apply(t.Context(), pool))
	s := &store.Store{Pool: pool}
	consoleURL, _ := url.Parse(testOrigin)
	server, err := NewServer(Config{Store: s, Runs: &inlineRuns{store: s}, URL: consoleURL, Limits: UploadLimits{MaxBytes: 1 << 20, MaxPerHour: 100},
		FormatWorkflowURL: func(handle runclient.Handle, withCredential bool) string {
			return fmt.Sprintf("http://127.0.0.1:8233/%s?credential=%t", handle.Name, withCredential)
		}})
	requireNoError(t, err)
	return &fixture{server, t, t.TempDir()}
}

// inboxFiles has the text of each file, by its path in the inbox.
type inboxFiles map[string]string

// load adds files to the inbox of a definition, and runs it in the schema of its name.
func (f *fixture) load(definition string, files inboxFiles) ledger.Run {
	f.t.Helper()
	spec, err := pipeline.Parse("test.yaml", []byte(definition), nil)
	requireNoError(f.t, err)
	inbox := filepath.Join(f.directory, spec.Name)
	for name, text := range files {
		requireNoError(f.t, os.MkdirAll(filepath.Dir(filepath.Join(inbox, name)), 0o755))
		requireNoError(f.t, os.WriteFile(filepath.Join(inbox, name), []byte(text), 0o644))
	}
	handle, err := f.Runs.StartRun(f.t.Context(), store.Job{Spec: spec, Schema: spec.Name, Paths: []string{inbox}, Out: filepath.Join(f.directory, "out")})
	requireNoError(f.t, err)
	run, err := f.Runs.WaitForRun(f.t.Context(), handle)
	requireNoError(f.t, err)
	if run.Status != ledger.Succeeded {
		f.t.Fatalf("the run has %s: %s", run.Status, run.Error)
	}
	return run
}

// loadUploads loads the queued uploads.
func (f *fixture) loadUploads() {
	f.t.Helper()
	for {
		uploads, err := f.Store.ListNextUploads(f.t.Context())
		if requireNoError(f.t, err); len(uploads) == 0 {
			return
		}
		requireNoError(f.t, f.loadUpload(f.t.Context(), uploads[0]))
	}
}

// queryTexts returns the single column of a query.
func (f *fixture) queryTexts(sql string) []string {
	f.t.Helper()
	rows, _ := f.Store.Pool.Query(f.t.Context(), "SELECT value::text FROM ("+sql+") q (value)")
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	requireNoError(f.t, err)
	return texts
}

func (f *fixture) assertRows(sql string, expected ...string) {
	f.t.Helper()
	assertEqual(f.t, sql, f.queryTexts(sql), append([]string{}, expected...))
}

func (f *fixture) executeSQL(sql string) {
	f.t.Helper()
	_, err := f.Store.Pool.Exec(f.t.Context(), sql)
	requireNoError(f.t, err)
}

// client sends requests with one token's cookie, or with none if secret is empty.
type client struct {
	*fixture
	secret string
}

// newClient creates a token. Unless pipelineName is empty, it is only for that pipeline.
func (f *fixture) newClient(name string, role store.Role, pipelineName, sender string) client {
	f.t.Helper()
	secret, err := f.Store.CreateToken(f.t.Context(),
		store.Token{Name: name, Role: role, Pipeline: pipelineName, Schema: pipelineName, Sender: sender, ExpiresAt: time.Now().Add(time.Hour)})
	requireNoError(f.t, err)
	return client{f, secret}
}

func (c client) send(request *http.Request) *httptest.ResponseRecorder {
	if c.secret != "" {
		request.AddCookie(c.newCookie(c.secret))
	}
	response := httptest.NewRecorder()
	c.ServeHTTP(response, request)
	return response
}

func (c client) get(path string) *httptest.ResponseRecorder {
	return c.send(httptest.NewRequest(http.MethodGet, testOrigin+path, nil))
}

// getPage requires the status 200, and returns the body.
func (c client) getPage(path string) string {
	c.t.Helper()
	response := c.get(path)
	if response.Code != http.StatusOK {
		c.t.Fatalf("GET %s: status %d\n%s", path, response.Code, response.Body)
	}
	return response.Body.String()
}

func newFormRequest(path string, form url.Values) *http.Request {
	request := httptest.NewRequest(http.MethodPost, testOrigin+path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func (c client) post(path string, form url.Values) *httptest.ResponseRecorder {
	return c.send(newFormRequest(path, form))
}

// uploadForm is the form on a pipeline's upload page.
type uploadForm struct{ pipeline, table, sender, name, text string }

func (u uploadForm) buildRequest() *http.Request {
	// Writes to a buffer do not fail.
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	_ = writer.WriteField("table", u.table)
	_ = writer.WriteField("sender", u.sender)
	file, _ := writer.CreateFormFile("file", u.name)
	_, _ = file.Write([]byte(u.text))
	_ = writer.Close()
	request := httptest.NewRequest(http.MethodPost, testOrigin+"/p/"+u.pipeline+"/uploads", &body)
	request.Header.Set("Content-Type", writer.FormDataContentType())
	return request
}

// upload requires that the file is received, loads it, and returns the path of its page.
func (c client) upload(form uploadForm) string {
	c.t.Helper()
	response := c.send(form.buildRequest())
	if response.Code != http.StatusSeeOther {
		c.t.Fatalf("upload of %s: status %d\n%s", form.name, response.Code, response.Body)
	}
	c.loadUploads()
	return response.Header().Get("Location")
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t testing.TB, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// assertContains is for rendered pages.
func assertContains(t testing.TB, page string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(page, substring) {
			t.Errorf("%q is not in:\n%s", substring, page)
		}
	}
}

func assertLacks(t testing.TB, page string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(page, substring) {
			t.Errorf("%q is in:\n%s", substring, page)
		}
	}
}

const supplyDefinition = `name: supply
tables:
  prices:
    files: "{supplier}/stock_{as_of}.csv"
    key: [supplier, sku]
    complete_for: supplier
    columns: {supplier: text, sku: text, price: {type: decimal, validate: "required,gt=0"}}
    layouts:
      bauer: {files: "bauer/*", decimal: comma, headers: {sku: Artikel, price: Preis}}
    hold_if:
      price jump: SELECT p.supplier, p.sku FROM incoming i, prices p WHERE i.price > 1000 * p.price
    freshness: {deadline: "0 6 * * *"}
checks:
  no forbidden SKU: SELECT p.supplier, p.sku FROM prices p, prices forbidden WHERE forbidden.sku = 'FORBIDDEN'
`

var supplyFiles = inboxFiles{
	"acme/stock_2026-01-01.csv":  "sku,price\nA1,1.50\nA2,2.50\nA3,n/a\n",
	"bauer/stock_2026-01-01.csv": "Artikel;Preis\nB1;7,50\nB2;8,50\nB3;teuer\n",
}

const selectPrices = "SELECT concat_ws(' ', supplier, sku, price) FROM supply.prices WHERE removed_at IS NULL ORDER BY 1"
