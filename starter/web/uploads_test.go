package web

import (
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/store"
)

func TestUploadBelongsToItsTokensSenderWhateverItsNameAndCellsSay(t *testing.T) {
	t.Parallel()
	const columns = "    columns: {supplier: text, sku: text, price: decimal}\n"
	const keyed = "    key: [supplier, sku]\n    complete_for: supplier\n"
	const acmeList, bauerList = "supplier,sku,price\nacme,A1,1\nacme,A2,2\n", "supplier,sku,price\nbauer,A1,7\nbauer,B2,8\n"
	afterList := []string{"acme A1 3", "acme B2 4", "bauer A1 7", "bauer B2 8"}
	for _, c := range []struct {
		name, table, acmePath, bauerPath string
		expected                         []string
	}{
		{"directory", `    files: "{supplier}/stock_{as_of}.csv"` + "\n" + keyed, "acme/stock_2026-01-01.csv", "bauer/stock_2026-01-01.csv", afterList},
		{"file name", `    files: "stock_{supplier}_{as_of}.csv"` + "\n" + keyed, "stock_acme_2026-01-01.csv", "stock_bauer_2026-01-01.csv", afterList},
		{"dated directory", `    files: "{as_of}/{supplier}.csv"` + "\n" + keyed, "2026-01-01/acme.csv", "2026-01-01/bauer.csv", afterList},
		{"group", keyed, "acme_2026-01-01.csv", "bauer_2026-01-01.csv", afterList},
		{"layout", keyed + "    layouts: {acme: {files: 'acme_*', constants: {supplier: acme}}, bauer: {files: '*bauer_*', constants: {supplier: bauer}}}\n",
			"acme_2026-01-01.csv", "bauer_2026-01-01.csv", afterList},
		{"ready marker", `    ready_marker: "*.done"` + "\n    min_file_age: 0\n    exclude: \"*bauer_2026-01-02*\"\n" + keyed, "acme_2026-01-01.csv", "bauer_2026-01-01.csv", afterList},
		{"append", `    files: "{supplier}/*.csv"` + "\n    mode: append\n", "acme/2026-01-01.csv", "bauer/2026-01-01.csv",
			[]string{"acme A1 1", "acme A1 3", "acme A2 2", "acme B2 4", "bauer A1 7", "bauer B2 8"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			definition := "name: supply\ntables:\n  prices:\n" + columns + c.table
			files := inboxFiles{c.acmePath: acmeList, c.bauerPath: bauerList}
			if c.name == "ready marker" {
				files[c.acmePath+".done"], files[c.bauerPath+".done"] = "", ""
			}
			f.load(definition, files)
			selectRows := strings.Replace(selectPrices, "removed_at", "to_jsonb(prices)->>'removed_at'", 1)
			acme := f.newClient("acme", store.RoleSender, "supply", "acme")
			page := acme.getPage(acme.upload(uploadForm{"supply", "prices", "bauer", `..\bauer/stock_bauer_2026-01-02.csv`, "supplier,sku,price\nbauer,A1,3\nbauer,B2,4\n"}))
			assertContains(t, page, "<h2>Loaded</h2>")
			f.assertRows(selectRows, c.expected...)
			f.assertRows("SELECT concat_ws(' ', sender, location, as_of::date, status, retained) FROM waybill.deliveries ORDER BY id DESC LIMIT 1",
				"acme upload://prices/acme/stock_bauer_2026-01-02.csv 2026-01-02 loaded t")

			// A changed definition reads the upload again, under the same sender.
			run := f.load(definition+"    nulls: [none]\n", nil)
			assertEqual(t, "rows read again", run.Tables["prices"].Read, 6)
			f.assertRows(selectRows, c.expected...)
		})
	}
}

func TestUploadHasItsSendersLayoutAndTemplate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	bauer := f.newClient("bauer", store.RoleSender, "supply", "bauer")
	template := bauer.getPage("/p/supply/template.csv?table=prices")
	assertEqual(t, "template", template, "\uFEFFArtikel,Preis\n")
	form := uploadForm{"supply", "prices", "", "Preisliste.csv", template + "B1,\"7,60\"\nB2,\"8,50\"\nB4,=1+1\n"}
	assertContains(t, bauer.getPage(bauer.upload(form)), "Loaded, with 1 row rejected", "line 4", "Preis is &#34;=1&#43;1&#34;")
	f.assertRows(selectPrices, "acme A1 1.5", "acme A2 2.5", "bauer B1 7.6", "bauer B2 8.5")
	assertContains(t, bauer.getPage("/p/supply/rejects.csv"), "Preisliste.csv,4,", ",B4,'=1+1,")

	assertContains(t, bauer.getPage(bauer.upload(form)), "Already received")
	f.assertRows("SELECT count(*) FROM waybill.deliveries WHERE sender = 'bauer'", "2")
	f.assertRows("SELECT count(*) FROM waybill.blobs b WHERE NOT EXISTS (SELECT FROM waybill.files WHERE blob_id = b.id)", "0")

	// The inbox may get a copy of an upload, whose location is no file.
	run := f.load(supplyDefinition, inboxFiles{"bauer/stock_2026-01-05.csv": form.text})
	assertEqual(t, "files", run.Tables["prices"].Files, 3)
}

func TestSenderSeesNothingOfOthersInAHoldOrAFailure(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	acme, operator := f.newClient("acme", store.RoleSender, "supply", "acme"), f.newClient("operator", store.RoleOperator, "", "")
	held := acme.upload(uploadForm{"supply", "prices", "", "stock_2026-01-02.csv", "sku,price\nA1,90000\nA2,2.50\n"})
	assertContains(t, operator.getPage(held), "bauer")
	assertContains(t, acme.getPage(held), "Held, no row was loaded")
	assertLacks(t, acme.getPage(held)+acme.getPage("/p/supply/uploads"), "bauer", f.directory)

	failed := acme.upload(uploadForm{"supply", "prices", "", "stock_2026-01-03.csv", "sku,price\nA1,1.50\nA2,2.50\nFORBIDDEN,1\n"})
	assertContains(t, acme.getPage(failed), "Not loaded")
	assertLacks(t, acme.getPage(failed), "no forbidden SKU")
	assertContains(t, operator.getPage(listMatches(operator.getPage(failed), `href="([^"]*)">Open its run`)[0]), "Failed, nothing published", "bauer")
	assertContains(t, operator.getPage("/"), "no forbidden SKU", "stock_2026-01-03.csv")

	// The failed file is kept, and loads once the check is gone.
	f.load(strings.Split(supplyDefinition, "checks:")[0], nil)
	assertEqual(t, "retry", operator.post(failed+"/retry", nil).Code, http.StatusSeeOther)
	f.loadUploads()
	assertContains(t, acme.getPage(failed), "<h2>Loaded</h2>")
}

func TestFileHeldForItsRejectsListsThemAndCanBeAcceptedWithoutRetention(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(strings.Replace(supplyDefinition, "    freshness", "    limits: {rejected: {percent: 40, rows: 1}}\n    freshness", 1)+"retention: {files: 0}\n", supplyFiles)
	acme, operator := f.newClient("acme", store.RoleSender, "supply", "acme"), f.newClient("operator", store.RoleOperator, "", "")
	path := acme.upload(uploadForm{"supply", "prices", "", "stock_2026-01-02.csv", "sku,price\nA1,1.60\nA2,x\nA3,-1\n"})
	assertContains(t, acme.getPage(path), "Held, no row was loaded", "2 of its 3 rows are rejected", "line 3", "line 4")
	assertLacks(t, acme.getPage(path), "accept it")
	assertEqual(t, "lines of the download", strings.Count(acme.getPage(path+"/rejects.csv"), "\n"), 3)

	id := f.queryTexts("SELECT id FROM waybill.deliveries WHERE status = 'held' AND NOT retained")[0]
	operator.post("/p/supply/deliveries/"+id+"/review", url.Values{"action": {"accept"}, "reason": {"the rest is right"}})
	f.assertRows("SELECT price FROM supply.prices WHERE sku = 'A1'", "1.6")
	f.load(supplyDefinition+"retention: {files: 0}\n", nil)
	f.assertRows("SELECT count(*) FROM waybill.blobs", "0")
}

func TestUploadIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	f.Limits = UploadLimits{MaxBytes: 20, MaxPerHour: 2}
	operator, text := f.newClient("operator", store.RoleOperator, "", ""), "sku,price\nA1,1.5000\n"
	for _, c := range []struct {
		form     uploadForm
		status   int
		expected string
	}{
		{uploadForm{"supply", "prices", "acme", "a.csv", text + "x"}, 413, "a.csv is larger than the limit of 20 B"},
		{uploadForm{"supply", "prices", "acme", "a.pdf", text}, 400, "a.pdf is not in a format that can be read"},
		{uploadForm{"supply", "prices", "acme", "a.zip", text}, 400, "upload the files in it one by one"},
		{uploadForm{"supply", "prices", "acme", "", text}, 400, "No file was chosen"},
		{uploadForm{"supply", "prices", "", "a.csv", text}, 400, "it needs a sender, written as SUPPLIER"},
		{uploadForm{"supply", "prices", "a\x00", "a.csv", text}, 400, "has a control character"},
		{uploadForm{"supply", "missing", "acme", "a.csv", text}, 400, "The pipeline has no table"},
		{uploadForm{"supply", "prices", "acme", "a.csv", text}, 303, ""},
		{uploadForm{"supply", "prices", "acme", "a.csv", text}, 303, ""},
		{uploadForm{"supply", "prices", "acme", "a.csv", text}, 429, "its limit of 2 uploads an hour"},
	} {
		response := operator.send(c.form.buildRequest())
		assertEqual(t, "status for "+c.expected, response.Code, c.status)
		assertContains(t, response.Body.String(), c.expected)
	}
	f.assertRows("SELECT count(*) FROM waybill.uploads", "2")
}

func TestConcurrentAndTruncatedUploadsAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	acme, form := f.newClient("acme", store.RoleSender, "supply", "acme"), uploadForm{"supply", "prices", "", "a.csv", strings.Repeat("A1,1\n", 100)}
	request := form.buildRequest()
	body, err := io.ReadAll(request.Body)
	requireNoError(t, err)
	reader, writer := io.Pipe()
	request.Body = reader
	statuses := make(chan int)
	go func() { statuses <- acme.send(request).Code }()
	_, err = writer.Write(body[:len(body)-200])
	requireNoError(t, err)
	assertEqual(t, "status of the second upload", acme.send(form.buildRequest()).Code, http.StatusTooManyRequests)
	requireNoError(t, writer.Close())
	assertEqual(t, "status of the first upload", <-statuses, http.StatusBadRequest)
	f.assertRows("SELECT count(*) FROM waybill.uploads", "0")
}

func TestQueuedUploadIsRefusedOnceTheDefinitionNoLongerIsolatesItsSender(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	acme, form := f.newClient("acme", store.RoleSender, "supply", "acme"), uploadForm{"supply", "prices", "", "stock_2026-01-02.csv", "sku,price\nA1,1.60\n"}
	assertEqual(t, "status before the change", acme.send(form.buildRequest()).Code, http.StatusSeeOther)
	f.load(strings.Replace(supplyDefinition, "complete_for: supplier", "complete_for: all", 1), nil)
	f.loadUploads()
	f.assertRows("SELECT error FROM waybill.uploads",
		"the table prices does not take this upload: its complete_for lacks the sender's column supplier, so a file would remove other senders' rows")
	assertEqual(t, "status after the change", acme.send(form.buildRequest()).Code, http.StatusBadRequest)
}

func TestUploadLeavesOtherTablesAndPendingFilesAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(`name: supply
tables:
  prices: {files: "{supplier}/stock*.csv", ready_marker: "*.done", key: [supplier, sku], columns: {supplier: text, sku: text}}
  rates: {files: rates.csv, mode: replace, columns: {rate: decimal}}
`, inboxFiles{"acme/stock.csv": "sku\nA1\n", "acme/stock.done": "", "bauer/stock.csv": "sku\nB1\n", "rates.csv": "rate\n2\n"})
	f.newClient("acme", store.RoleSender, "supply", "acme").upload(uploadForm{"supply", "prices", "", "rates.csv", "sku,rate\nA2,3\n"})
	f.assertRows("SELECT concat_ws(' ', table_name, nullif(sender, ''), status) FROM waybill.deliveries ORDER BY 1",
		"prices acme loaded", "prices acme loaded", "prices bauer pending", "rates loaded")
	f.assertRows("SELECT rate FROM supply.rates", "2")
}

func TestNamesAndCellsStayText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="alert(1)">`
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	operator, name, text := f.newClient(markup, store.RoleOperator, "", ""), markup+"; é\u202e.csv", "sku,price\n\"<img src=x>\",1\n<img src=y>,<img src=z>\n"
	uploadPath := operator.upload(uploadForm{"supply", "prices", markup, name, text})
	deliveryPath := "/p/supply/deliveries/" + f.queryTexts("SELECT max(id) FROM waybill.deliveries")[0]
	runPath := "/p/supply/runs/" + f.queryTexts("SELECT run_name FROM waybill.uploads")[0]
	for _, path := range []string{"/", "/p/supply/deliveries", deliveryPath, "/p/supply/rejects", "/p/supply/lookup?key=" + url.QueryEscape("<img src=x>"),
		"/p/supply/runs", runPath, runPath + "/report", "/p/supply/uploads", uploadPath} {
		page := operator.getPage(path)
		assertContains(t, page, "&lt;img src=")
		assertLacks(t, page, "<img", "\u202e")
	}
	response := operator.get(deliveryPath + "/file")
	disposition, parameters, err := mime.ParseMediaType(response.Header().Get("Content-Disposition"))
	requireNoError(t, err)
	assertEqual(t, "download", []string{disposition, parameters["filename"], response.Header().Get("Content-Type"), response.Body.String()},
		[]string{"attachment", markup + `; é\u202e.csv`, "application/octet-stream", text})
	for _, path := range []string{"/p/supply/lookup?key=%00'%ff", "/p/supply/rejects?cause=%00'&sender=%ff'&after=x", "/p/supply/deliveries?status=%00&before=99999999999999999999", "/p/supply?offset=999999"} {
		operator.getPage(path)
	}
}
