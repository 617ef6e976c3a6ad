package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshotDirectory = flag.String("screenshots", "", "save pictures of the console's pages in this `directory`")

const consoleDefinition = `name: supply
tables:
  suppliers:
    files: suppliers*.csv
    key: [supplier]
    columns: {supplier: text, name: text}
  prices:
    files: "{supplier}/stock_{as_of}.csv"
    key: [supplier, sku]
    complete_for: supplier
    columns: {supplier: text, sku: text, description: text, price: {type: decimal, validate: "required,gt=0"}}
    references: {supplier: suppliers}
    layouts:
      bauer: {files: "bauer/*", decimal: comma, headers: {sku: Artikel, description: Bezeichnung, price: Preis}}
    hold_if:
      price jump: SELECT sku FROM incoming i JOIN prices p USING (supplier, sku) WHERE i.price > 10 * p.price
    freshness: {deadline: "0 6 * * *", senders: [dunmore]}
report:
  Total: {sql: "SELECT 'worth ' || sum(price) AS total FROM prices WHERE removed_at IS NULL"}
`

// loadSupplyInbox loads two nights. The second changes acme's rows, and has a file of bauer that is held.
func (env *testEnv) loadSupplyInbox() {
	env.t.Helper()
	env.writeFile("supply.yaml", consoleDefinition)
	env.writeFile("inbox/suppliers.csv", "supplier,name\nacme,Acme Ltd\nbauer,Bauer GmbH\n")
	env.writeFile("inbox/acme/stock_2026-01-01.csv", "sku,description,price\nA1,Hex bolt M8,1.50\nA2,Washer,2.50\nA3,Wing nut,3.50\n")
	env.writeFile("inbox/bauer/stock_2026-01-01.csv", "Artikel;Bezeichnung;Preis\nB1;Schraube;7,50\nB2;Mutter;8,50\n")
	env.writeFile("inbox/corex/stock_2026-01-01.csv", "sku,description,price\nC1,Cable tie,0.10\n")
	env.runPipeline("supply.yaml", "inbox")
	env.writeFile("inbox/acme/stock_2026-01-02.csv", "sku,description,price\nA1,Hex bolt M8,1.75\nA2,Washer,2.50\nA4,Spring,4.50\nA5,Rivet,n/a\nA6,Dowel,tbd\nA7,Hinge,-1\n")
	env.writeFile("inbox/bauer/stock_2026-01-02.csv", "Artikel;Bezeichnung;Preis\nB1;Schraube;750,00\nB2;Mutter;8,50\n")
	env.runPipelineWithStatus(3, "supply.yaml", "inbox")
}

// createLink returns the login link of a new token for env's supply pipeline.
func (env *testEnv) createLink(name, role string, args ...string) string {
	env.t.Helper()
	return strings.TrimSpace(env.mustRunCommand(append([]string{"token", "create", name, "--role", role, "--pipeline", "supply", "--schema", env.schema}, args...)...))
}

// findAccessErrorsScript reports horizontal overflow of the page, and controls without a name.
const findAccessErrorsScript = `[
	...document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["the page overflows horizontally"] : [],
	...[...document.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")]
		.filter(e => !e.labels?.length && !e.ariaLabel && !e.textContent.trim()).map(e => e.outerHTML + " has no name")]`

// checkConsolePage waits for the texts, and checks the page at the width of a phone and of a desktop.
func (b *browser) checkConsolePage(name string, expectedTexts ...string) {
	b.t.Helper()
	b.waitForText(expectedTexts...)
	for _, device := range []struct {
		name  string
		width int64
	}{{"phone", 360}, {"desktop", 1200}} {
		b.runActions(chromedp.EmulateViewport(device.width, 700))
		if problems := evaluateScript[[]string](b, findAccessErrorsScript); len(problems) > 0 {
			b.t.Errorf("the page %s at %d pixels: %q", name, device.width, problems)
		}
		if *screenshotDirectory != "" {
			picture, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
			if err == nil {
				err = os.WriteFile(filepath.Join(*screenshotDirectory, name+"-"+device.name+".png"), picture, 0o644)
			}
			if err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

// tabTo presses Tab until the text or the label of the focused control starts with the words of label.
func (b *browser) tabTo(label string) {
	b.t.Helper()
	const maxPresses = 150
	const script = `(e => e === document.body ? "" : (e.ariaLabel ?? (e.labels?.[0] ?? e).innerText).trim())(document.activeElement)`
	pattern := regexp.MustCompile(`^` + regexp.QuoteMeta(label) + `\b`)
	for range maxPresses {
		if b.runActions(chromedp.KeyEvent(kb.Tab)); pattern.MatchString(evaluateScript[string](b, script)) {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q in:\n%s", label, b.getText())
}

// activate follows a link or presses a button by keyboard, and waits until the next page has loaded.
func (b *browser) activate(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.pressEnter()
}

func (b *browser) pressEnter() {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.tab, chromedp.KeyEvent(kb.Enter)); err != nil {
		b.t.Fatal(err)
	}
}

// typeInto replaces the text of the next field with a label. Tab has selected that text.
func (b *browser) typeInto(label, text string) {
	b.t.Helper()
	b.tabTo(label)
	b.runActions(chromedp.KeyEvent(text))
}

// fetchLink returns the content behind the link with a text.
func (b *browser) fetchLink(label string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.tab, chromedp.Evaluate[string](`fetch([...document.links].find(a => a.innerText.startsWith("`+label+`")).href).then(r => r.text())`, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return text
}

func (b *browser) uploadFile(path string) {
	b.t.Helper()
	b.runActions(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{path}))
	b.tabTo("File")
	b.activate("Upload")
}

// assertOnlyOwnRequests fails for a request to another origin than that of link, a script error or a violation of the security policy.
func (b *browser) assertOnlyOwnRequests(link string) {
	b.t.Helper()
	origin, _, _ := strings.Cut(link, "/login")
	requests, consoleMessages := b.drainEvents()
	for _, address := range requests {
		if !strings.HasPrefix(address, origin+"/") {
			b.t.Errorf("the console requested %s", address)
		}
	}
	if len(consoleMessages) > 0 {
		b.t.Errorf("the browser reported %q", consoleMessages)
	}
}

const selectLivePrices = "SELECT sku, price FROM prices WHERE removed_at IS NULL ORDER BY 1"

func TestOperatorDoesEachJobInTheConsoleByKeyboard(t *testing.T) {
	t.Parallel()
	env, b := newSharedEnv(t), newBrowser(t)
	env.loadSupplyInbox()
	env.queryRows("UPDATE waybill.freshness_rules SET since = now() - interval '3 days' WHERE schema_name = '" + env.schema + "'")
	link := env.createLink("buyer", "operator")

	b.runActions(chromedp.Navigate(link))
	b.checkConsolePage("morning", "2 things need a person", "Held files 1 Late senders 1 Open rejects 3", `The rule "price jump"`, "dunmore", "None has loaded yet")

	b.activate("bauer: stock_2026-01-02.csv")
	b.checkConsolePage("held", "Held, no row was loaded")
	env.assertEqual("the original", b.fetchLink("Download the original"), env.readFile("inbox/bauer/stock_2026-01-02.csv"))
	b.activate("Accept")
	b.checkConsolePage("preview", "If you accept stock_2026-01-02.csv", "1 updated", "B1 price 7.5 750")
	env.assertQueryResult("SELECT price FROM prices WHERE sku = 'B1'", "7.5")
	b.typeInto("Reason", "confirmed by phone")
	b.activate("Accept the file")
	b.checkConsolePage("run", "Succeeded", "buyer asked to accept", "Open the report")
	env.assertQueryResult("SELECT price FROM prices WHERE sku = 'B1'", "750")

	b.activate("stock_2026-01-02.csv")
	b.waitForText("Decided by buyer", "confirmed by phone")
	b.activate("Revert")
	b.waitForText("If you revert", "B1 price 750 7.5")
	b.typeInto("Reason", "it was in cents")
	b.activate("Revert the file")
	b.waitForText("1 file reverted", "Open the report")
	env.assertQueryResult("SELECT status, decided_by, reason FROM waybill.deliveries WHERE schema_name = '"+env.schema+"' AND decided_by IS NOT NULL", "reverted|buyer|it was in cents")

	b.activate("Senders")
	b.checkConsolePage("senders", "1 thing needs a person", "corex prices on time")
	b.activate("Deliveries")
	b.checkConsolePage("deliveries", "corex", "reverted")
	b.typeInto("Sender", "acme")
	b.pressEnter()
	b.activate("stock_2026-01-02.csv")
	b.checkConsolePage("delivery", "Loaded, with 3 rows rejected", "1 inserted 1 updated 1 unchanged 3 rejected", "price 1.5 1.75", "Removed Key description price acme, A3", `price is "tbd"`)

	b.activate("Rejects")
	b.checkConsolePage("rejects", "3 open rejects", "1 orphan of prices", "corex, C1 corex in suppliers")
	b.typeInto("Sender", "acme")
	b.typeInto("Cause", "price is not")
	b.activate("Filter")
	b.waitForText("2 open rejects")
	b.typeInto("price", "0")
	b.waitForText(`price is "0", but it must be more than 0`)
	b.runActions(chromedp.KeyEvent(".55"))
	b.typeInto("price", "0.66")
	env.waitUntil("both rows pass", func() bool { return strings.Count(b.getText(), "Passes") == 2 })
	b.checkConsolePage("rejects-edited", "2 selected")
	b.activate("Apply the selected")
	b.waitForText("buyer fixed 2 rejects", "Open the report")
	env.assertQueryResult(selectLivePrices, "A1|1.75 A2|2.5 A4|4.5 A5|0.55 A6|0.66 B1|7.5 B2|8.5")
	b.activate("Rejects")
	b.typeInto("Select all", " ")
	b.activate("Dismiss the selected")
	b.checkConsolePage("rejects-empty", "Dismissed 1 reject.", "There are no open rejects")

	b.activate("Look up")
	b.typeInto("Key", "acme, A1")
	b.pressEnter()
	b.checkConsolePage("lookup", "2 versions", "2026-01-02 now price 1.5 → 1.75 stock_2026-01-02.csv, line 2", "2026-01-01 2026-01-02 first version stock_2026-01-01.csv, line 2")
	b.typeInto("Key", "Z9")
	b.pressEnter()
	b.checkConsolePage("lookup-empty", "No row has the key “Z9”")

	b.activate("Upload")
	b.checkConsolePage("upload-form", "up to 100 MB, and 30 files an hour")
	b.uploadFile(env.resolvePath(env.writeFile("new suppliers.csv", "supplier,name\ncorex,Corex SA\n")))
	b.waitForText("Loaded", "1 inserted")
	env.assertQueryResult("SELECT sku FROM prices WHERE supplier = 'corex'", "C1")

	env.mustRunCommand("schedule", "create", env.schema, "--cron", "0 2 1 1 *", "--schema", env.schema, "supply.yaml", "inbox")
	t.Cleanup(func() { env.mustRunCommand("schedule", "delete", env.schema) })
	b.activate("Runs")
	b.activate("Run now")
	b.waitForText("Succeeded, with nothing new", "buyer ran the job "+env.schema, "Open the report")
	b.activate("Runs")
	b.checkConsolePage("runs", "buyer uploaded new suppliers.csv", "buyer dismissed 1 reject")
	b.assertOnlyOwnRequests(link)

	// The first run's report still has its own figures.
	b.runActions(chromedp.Navigate(evaluateScript[string](b, `[...document.links].findLast(a => a.innerText === "Report").href`)))
	b.waitForText("worth 23.5")
	b.assertOnlyOwnRequests(link)

	env.mustRunCommand("token", "revoke", "buyer")
	b.runActions(chromedp.Reload())
	b.checkConsolePage("revoked", "This link no longer works")

	// The link that up printed is for every pipeline, and opens Temporal's UI.
	b.runActions(chromedp.Navigate(env.consoleLink))
	b.runActions(chromedp.Navigate(strings.Split(link, "/login")[0] + "/p/supply@" + env.schema + "/runs"))
	b.activate(evaluateScript[string](b, `document.querySelector("#runs td a").innerText`))
	b.activate("Inspect in Temporal")
	b.waitForText("Workflow Type supply", `{"job":"`+env.schema+`"}`)
}

func TestSenderUploadsInTheConsoleAndSeesWhichRowsFailed(t *testing.T) {
	t.Parallel()
	env, b := newSharedEnv(t), newBrowser(t)
	env.loadSupplyInbox()
	link := env.createLink(env.schema, "sender", "--sender", "bauer")

	b.runActions(chromedp.Navigate(link))
	b.checkConsolePage("sender", "bauer", "Your files", "stock_2026-01-02.csv held")
	template := b.fetchLink("Download the template")
	env.assertEqual("the template", template, "Artikel,Bezeichnung,Preis\n")
	b.uploadFile(env.resolvePath(env.writeFile("acme.csv", template+"B1,Schraube,\"7,90\"\nB2,Mutter,\"8,50\"\nA1,Scheibe,teuer\n")))
	b.checkConsolePage("sender-result", "Loaded, with 1 row rejected", `line 4 Preis is "teuer", which is not a number`)
	env.assertQueryResult(selectLivePrices, "A1|1.75 A2|2.5 A4|4.5 B1|7.9 B2|8.5")
	rows := env.parseCSV(b.fetchLink("Download the rejected rows"))
	env.assertEqual("the rejected rows", [][]string{rows[0][5:8], rows[len(rows)-1][5:8]}, [][]string{{"Artikel", "Bezeichnung", "Preis"}, {"A1", "Scheibe", "teuer"}})

	b.activate("Back to your page")
	b.checkConsolePage("sender-after", "1 row of your files was not loaded", "acme.csv loaded")
	b.uploadFile(env.resolvePath(env.writeFile("other.csv", "Name;Ort\nBauer;Ulm\n")))
	b.checkConsolePage("sender-held", "Held, no row was loaded", "Artikel")
	b.assertOnlyOwnRequests(link)

	b.activate("Back to your page")
	b.uploadFile(env.resolvePath(env.writeFile("list.pdf", "%PDF")))
	b.checkConsolePage("sender-refused", "The file was not received", "save it as CSV or .xlsx")
}
