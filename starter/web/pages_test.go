package web

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/store"
)

// listMatches returns the first group of each match of a pattern in a page.
func listMatches(page, pattern string) (texts []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		texts = append(texts, html.UnescapeString(match[1]))
	}
	return texts
}

func TestOverviewPutsHeldAndLateSendersFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	f.executeSQL(`UPDATE waybill.freshness_rules SET since = since - interval '9 days';
		UPDATE waybill.files SET loaded_at = loaded_at - interval '5 days', fresh_at = fresh_at - interval '5 days' WHERE sender = 'bauer'`)
	f.load(supplyDefinition, inboxFiles{"zeta/stock_2026-01-01.csv": "sku,price\nZ1,90000\n", "corex/stock_2026-01-01.csv": "sku,price\nC1,1\n"})
	page := f.newClient("viewer", store.RoleViewer, "", "").getPage("/")
	assertEqual(t, "senders", listMatches(page, `deliveries\?sender=\w+">(\w+)`), []string{"zeta", "bauer", "acme", "corex"})
	assertEqual(t, "held, late, rejects, delivered", listMatches(page, `<dd>(\d+)</dd>`), []string{"1", "2", "2", "2"})
	assertContains(t, page, "2 things need a person", "The rule &#34;price jump&#34;")
}

func TestFailedLoadStaysOnTheOverviewAfterAnUpload(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	operator := f.newClient("operator", store.RoleOperator, "", "")
	requireNoError(t, os.WriteFile(filepath.Join(f.directory, "supply/acme/stock_2026-01-02.csv"), []byte("sku,price\nA1,1.50\nA2,2.50\nFORBIDDEN,1\n"), 0o644))
	operator.post("/p/supply/runs", url.Values{"job": listMatches(operator.getPage("/p/supply/runs"), `name="job" value="([^"]*)"`)})
	assertContains(t, operator.getPage(operator.upload(uploadForm{"supply", "prices", "corex", "a.csv", "sku,price\nC1,1\n"})), "<h2>Loaded</h2>")
	assertContains(t, operator.getPage("/"), "1 thing needs a person", "The last load", "no forbidden SKU")
}

func TestHoldMessagesNameNoCommand(t *testing.T) {
	for message, expected := range map[string]string{
		"it would remove 31 of the 36 rows" + delivery.AcceptHint + " or pass --force": "It would remove 31 of the 36 rows.",
		"2 rows are rejected; to load the rest, run waybill accept or pass --force":    "2 rows are rejected; to load the rest, accept it.",
	} {
		assertEqual(t, message, formatHold(message), expected)
	}
}

func TestStripShowsTheDaysOfSendersAndOfGroups(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load("name: cars\ntables: {cars: {key: [dealer, vin], complete_for: dealer, columns: {dealer: text, vin: text, price: integer}, freshness: {deadline: '0 6 1 1 *'}}}", inboxFiles{
		"a_2026-01-01.csv": "dealer,vin,price\nd1,1,1\nd1,2,x\n", "b_2026-01-01.csv": "dealer,vin,price\nd2,1,1\n", "other_2026-01-02.csv": "dealer,vin,price\nd1,1,2\n"})
	now := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	f.executeSQL("UPDATE waybill.files SET loaded_at = as_of, fresh_at = as_of")
	states := map[string][]dayState{}
	requireNoError(t, pgx.BeginFunc(t.Context(), f.Store.Pool, func(tx pgx.Tx) error {
		statuses, err := store.ListSenderStatuses(t.Context(), tx, store.SenderFilter{})
		requireNoError(t, err)
		rows, err := readSenderRows(t.Context(), tx, statuses, now)
		for _, row := range rows {
			for _, day := range row.Strip[stripDayCount-3:] {
				states[row.Name] = append(states[row.Name], day.State)
			}
		}
		return err
	}))
	assertEqual(t, "last three days", states, map[string][]dayState{
		"": {dayEmpty, dayRejects, dayLoaded}, "d1": {dayEmpty, dayRejects, dayLoaded}, "d2": {dayEmpty, dayLoaded, dayEmpty}})
}

func TestDeliveryShowsOnlyItsOwnChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load("name: cars\ntables: {cars: {key: [dealer, vin], complete_for: dealer, columns: {dealer: text, vin: text, price: integer}}}", inboxFiles{
		"a_2026-01-01.csv": "dealer,vin,price\nd1,kept,1\nd1,changed,10\nd1,sold,3\n", "a_2026-01-02.csv": "dealer,vin,price\nd1,kept,1\nd1,changed,11\nd1,new,4\n",
		"a_2026-01-03.csv": "dealer,vin,price\nd1,changed,12\nd1,new,4\n",
		"b_2026-01-01.csv": "dealer,vin,price\nd2,kept,1\nd2,sold,1\n", "b_2026-01-02.csv": "dealer,vin,price\nd2,kept,2\n"})
	page := f.newClient("viewer", store.RoleViewer, "", "").getPage("/p/cars/deliveries/" + f.queryTexts("SELECT id FROM waybill.deliveries WHERE location LIKE '%a_2026-01-02.csv'")[0])
	assertEqual(t, "updated, removed and inserted keys", listMatches(page, `lookup\?key=[^"]*">([^<]*)`), []string{"d1, changed", "d1, sold", "d1, new"})
	assertEqual(t, "old and new value", listMatches(page, `<(?:del|ins)>([^<]*)`), []string{"10", "11"})
	assertLacks(t, page, "Revert")
}

func TestRejectsArePagedAndFiltered(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, "A%d,%s\n", i, []string{"x", "x", "-1"}[i%3])
	}
	f.load(strings.Replace(supplyDefinition, "    freshness", "    limits: {rejected: {percent: 100, rows: 100}}\n    freshness", 1),
		inboxFiles{"acme/stock_2026-01-01.csv": "sku,price\nZ,1\n" + text.String(), "corex/stock_2026-01-01.csv": "sku,price\nY,1\n" + text.String()})
	viewer := f.newClient("viewer", store.RoleViewer, "", "")
	causes := f.queryTexts("SELECT DISTINCT cause FROM waybill.rejects WHERE raw LIKE '%x'")
	for query, condition := range map[string]string{
		"": "true", "?sender=acme": "f.sender = 'acme'", "?cause=" + url.QueryEscape(causes[0]): "raw LIKE '%x'",
		"?sender=corex&cause=" + url.QueryEscape(causes[0]): "f.sender = 'corex' AND raw LIKE '%x'",
	} {
		expected := f.queryTexts("SELECT r.id FROM waybill.rejects r JOIN waybill.files f ON f.id = file_id WHERE " + condition + " ORDER BY file_id DESC, line")
		var ids []string
		for queries := []string{query}; len(queries) > 0; {
			page := viewer.getPage("/p/supply/rejects" + queries[0])
			assertContains(t, page, fmt.Sprint(len(expected), " open rejects"))
			ids, queries = append(ids, listMatches(page, `<output id="problem-(\d+)"`)...), listMatches(page, `rel="next" href="([^"]*)"`)
		}
		assertEqual(t, "IDs for "+query, ids, expected)
	}
}

func TestFixesAreCheckedAndAppliedAllOrNone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load(supplyDefinition, supplyFiles)
	operator, ids := f.newClient("maria", store.RoleOperator, "", ""), f.queryTexts("SELECT id FROM waybill.rejects ORDER BY raw")
	form := url.Values{"id": ids, ids[0] + ".price": {"-3"}, ids[1] + ".price": {"9,50"}, ids[1] + ".sku": {"not a failed cell"}}
	var problems map[string]string
	requireNoError(t, json.Unmarshal(operator.post("/p/supply/rejects/check", form).Body.Bytes(), &problems))
	assertEqual(t, "problems", problems, map[string]string{ids[0]: `price is "-3", but it must be more than 0`, ids[1]: ""})

	response := operator.post("/p/supply/rejects/apply", form)
	assertEqual(t, "status", response.Code, http.StatusUnprocessableEntity)
	assertEqual(t, "edits on the page", listMatches(response.Body.String(), `name="\d+\.price" value="([^"]*)"`), []string{"-3", "9,50"})
	f.assertRows("SELECT count(*) FROM waybill.rejects WHERE closed_at IS NULL", "2")

	form.Set(ids[0]+".price", "3.50")
	operator.post("/p/supply/rejects/apply", form)
	f.assertRows(selectPrices, "acme A1 1.5", "acme A2 2.5", "acme A3 3.5", "bauer B1 7.5", "bauer B2 8.5", "bauer B3 9.5")
	f.assertRows("SELECT actor || ' ' || description FROM waybill.actions", "maria fixed 2 rejects (ID "+strings.Join(ids, ", ")+")")
}

func TestRejectCountsFollowTheLog(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	operator := f.newClient("operator", store.RoleOperator, "", "")
	assertCounts := func(expected ...string) {
		t.Helper()
		f.assertRows("SELECT sender || ' ' || sum(open_count) FROM waybill.reject_counts WHERE open_count <> 0 GROUP BY sender ORDER BY 1", expected...)
		f.assertRows("SELECT f.sender || ' ' || count(*) FROM waybill.rejects JOIN waybill.files f ON f.id = file_id WHERE closed_at IS NULL GROUP BY f.sender ORDER BY 1", expected...)
	}
	f.load(supplyDefinition, supplyFiles)
	assertCounts("acme 1", "bauer 1")
	f.load(supplyDefinition, inboxFiles{"acme/stock_2026-01-02.csv": "sku,price\nA1,1.50\nA2,x\nA3,n/a\n"})
	assertCounts("acme 2", "bauer 1")
	operator.post("/p/supply/rejects/dismiss", url.Values{"id": f.queryTexts("SELECT id FROM waybill.rejects WHERE raw = 'A2,x'")})
	assertCounts("acme 1", "bauer 1")
	f.executeSQL("UPDATE waybill.files SET sender = 'renamed' WHERE sender = 'bauer'")
	assertCounts("acme 1", "renamed 1")
	f.executeSQL("DROP SCHEMA supply CASCADE")
	f.load(supplyDefinition, inboxFiles{"bauer/stock_2026-01-01.csv": "Artikel;Preis\nB1;7,50\n"})
	assertCounts("acme 2")
}

func TestEachRunKeepsItsReportForItsRetention(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	definition := supplyDefinition + "report:\n  Total: {sql: \"SELECT 'total ' || sum(price) AS total FROM prices\"}\n"
	first, second := f.load(definition, supplyFiles), f.load(definition, inboxFiles{"acme/stock_2026-01-02.csv": "sku,price\nA1,2.50\nA2,2.50\n"})
	viewer := f.newClient("viewer", store.RoleViewer, "", "")
	assertContains(t, viewer.getPage("/p/supply/runs/"+first.ID+"/report"), "total 20")
	assertContains(t, viewer.getPage("/p/supply/runs/"+second.ID+"/report"), "total 21")

	f.executeSQL("UPDATE waybill.runs SET finished_at = finished_at - interval '2 days' WHERE name = '" + first.ID + "'")
	f.load(definition+"retention: {runs: 1d}\n", nil)
	assertEqual(t, "status of a pruned report", viewer.get("/p/supply/runs/"+first.ID+"/report").Code, http.StatusNotFound)
	f.assertRows("SELECT count(*) FROM waybill.reports", "2")
}
