package web

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/store"
)

// generateSQL adds 1,000 senders with 100 daily deliveries each, and 10 open rejects for each delivery. Each sender has 100 rows
// with 10 versions. One in 20 is late, and one in 50 has a held file. There are 10,000 runs.
const generateSQL = `
INSERT INTO waybill.runs (name, execution, pipeline, schema_name, definition, status, published, finished_at)
SELECT name || n, execution || n, pipeline, schema_name, definition, status, published, finished_at FROM waybill.runs, generate_series(1, 10000) n;
UPDATE waybill.freshness_rules SET since = now() - interval '200 days';

INSERT INTO waybill.files (id, run_id, table_name, path, schema_name, kind, sender, series, sha256, as_of, status, hold, loaded_at, fresh_at, counts, details)
SELECT 1000 + day * 1000 + s, 1, 'prices', format('/inbox/%s/stock_%s.csv', sender, time::date), 'supply', 'file', sender, sender, md5(time || sender), time::date,
	CASE WHEN is_held THEN 'held' ELSE 'loaded' END, CASE WHEN is_held THEN '{"reason": "hold_if", "message": "a price jump"}'::jsonb END, time, time,
	'{"read": 110, "updated": 10, "unchanged": 90, "rejected": 10, "removed": 1}',
	json_build_object('size', 2000, 'dated', true, 'layout', '(column names)', 'values', json_build_object('supplier', sender), 'groups', encode(int8send(s::bigint), 'base64'))
FROM generate_series(0, 99) day, generate_series(0, 999) s,
	LATERAL (SELECT 's' || s, now() - (99 - day + (s % 20 = 0)::integer * 3) * interval '1 day', day = 99 AND s % 50 = 1) v (sender, time, is_held) ORDER BY 1;

INSERT INTO waybill.rejects (schema_name, table_name, hash, file_id, line, raw, cause, message, faults, keys, record)
SELECT 'supply', 'prices', md5(f.id || sku), f.id, line, sku || ',n/a', cause, 'price is "n/a", which ' || cause,
	json_build_array(json_build_object('column', 'price', 'value', 'n/a', 'rule', cause, 'message', 'price is "n/a", which ' || cause)),
	jsonb_build_object('supplier', sender, 'sku', sku), json_build_object('layout', '(column names)',
		'cells', json_build_object('supplier', json_build_object('text', sender), 'sku', json_build_object('text', sku), 'price', json_build_object('text', 'n/a')))
FROM waybill.files f, generate_series(102, 111) line,
	LATERAL (SELECT 'R' || f.id / 1000 || '-' || line, CASE WHEN f.id < 1050 THEN 'a rare cause' ELSE 'cause ' || line END) v (sku, cause) WHERE f.id >= 1000;

SET waybill.writing = on;
INSERT INTO supply.prices (supplier, sku, price, _hash, _updated_at, _file, _line)
SELECT sender, 'K' || n, 10, 0, now(), id, n + 2 FROM waybill.files, generate_series(0, 9) k, LATERAL (SELECT id / 1000 % 10 * 10 + k) v (n) WHERE id >= 91000;
INSERT INTO supply._waybill_history_prices (supplier, sku, price, _hash, _updated_at, _file, _line, _waybill_valid_to)
SELECT sender, 'K' || n, id / 1000, 0, now(), id, n + 2, as_of + interval '10 days' FROM waybill.files, generate_series(0, 9) k, LATERAL (SELECT id / 1000 % 10 * 10 + k) v (n)
WHERE id BETWEEN 1000 AND 90999;
RESET waybill.writing`

// BenchmarkPages requests each page with 1,000 senders, 100,000 deliveries and a million open rejects.
func BenchmarkPages(b *testing.B) {
	f := newFixture(b)
	run := f.load(supplyDefinition, supplyFiles)
	f.executeSQL(generateSQL)
	f.executeSQL("ANALYZE")
	f.assertRows("SELECT count(DISTINCT sender) || ' ' || count(*) FROM waybill.files WHERE id >= 1000", "1000 100000")
	f.assertRows("SELECT count(*) FROM waybill.rejects WHERE closed_at IS NULL AND file_id >= 1000", "1000000")

	operator, sender := f.newClient("operator", store.RoleOperator, "", ""), f.newClient("sender", store.RoleSender, "supply", "s7")
	for _, c := range []struct {
		name           string
		client         client
		path, expected string
	}{
		{"morning", operator, "/", "1,000,002"},
		{"senders", operator, "/p/supply?offset=500", "Next page"},
		{"deliveries", operator, "/p/supply/deliveries", "s999"},
		{"deliveries of a sender", operator, "/p/supply/deliveries?sender=s7", "Next page"},
		{"held deliveries", operator, "/p/supply/deliveries?status=held", "s951"},
		{"delivery", operator, "/p/supply/deliveries/95007", "<ins>10</ins>"},
		{"rejects", operator, "/p/supply/rejects", "1,000,002 open rejects"},
		{"rejects far down", operator, "/p/supply/rejects?after=2000-105", "Next page"},
		{"rejects of a sender", operator, "/p/supply/rejects?sender=s7", "1,000 open rejects"},
		{"rejects of a rare cause", operator, "/p/supply/rejects?cause=a+rare+cause", "500 open rejects"},
		{"rejects of a sender and a cause", operator, "/p/supply/rejects?sender=s7&cause=a+rare+cause", "10 open rejects"},
		{"lookup", operator, "/p/supply/lookup?key=s7,K15", "10 versions"},
		{"lookup of a reject", operator, "/p/supply/lookup?key=s7,R50-105", "is-rejected"},
		{"lookup of a part of a key", operator, "/p/supply/lookup?key=K15", "Only the first rows"},
		{"runs", operator, "/p/supply/runs", "Next page"},
		{"run", operator, "/p/supply/runs/" + run.ID, "Succeeded"},
		{"report", operator, "/p/supply/runs/" + run.ID + "/report", "Succeeded"},
		{"upload form", operator, "/p/supply/uploads", "Upload"},
		{"sender's page", sender, "/p/supply/uploads", "1,000 rows of your files"},
		{"sender's rejects", sender, "/p/supply/rejects.csv", "R50-105"},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.client.t = b
			var durations []time.Duration
			for b.Loop() {
				started := time.Now()
				page := c.client.getPage(c.path)
				if durations = append(durations, time.Since(started)); !strings.Contains(page, c.expected) {
					b.Fatalf("%q is not in:\n%s", c.expected, page)
				}
			}
			slices.Sort(durations)
			b.ReportMetric(durations[len(durations)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(durations[len(durations)-1].Seconds()*1000, "max-ms")
		})
	}
	b.Run("check of a fix", func(b *testing.B) {
		f.t = b
		id := f.queryTexts("SELECT max(id) FROM waybill.rejects")[0]
		for b.Loop() {
			assertEqual(b, "response", operator.post("/p/supply/rejects/check", url.Values{"id": {id}, id + ".price": {"1"}}).Body.String(), `{"`+id+`":""}`+"\n")
		}
	})
}
