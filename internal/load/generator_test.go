package load_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"time"
)

// naming is how a sender names its files.
type naming int

const (
	dated naming = iota
	// overwritten files keep one undated name.
	overwritten
	// numbered files get a new undated name each time.
	numbered
)

// tableShapes are the kinds of table, which seeds take in turn.
var tableShapes = []modelRules{
	{mode: "upsert", key: "shop, sku", hasSenders: true},
	{mode: "upsert", key: "shop, sku", hasSenders: true, completeFor: "shop"},
	{mode: "upsert", key: "sku", hasSenders: true},
	{mode: "upsert", key: "shop, sku", completeFor: "shop"},
	{mode: "upsert", key: "sku", hasSenders: true, completeFor: "shop"},
	{mode: "upsert", key: "sku", completeFor: "all"},
	{mode: "upsert", key: "shop, sku", hasSenders: true, hasParent: true},
	{mode: "upsert", key: "shop, sku", completeFor: "shop", hasParent: true},
	{mode: "append", hasSenders: true},
	{mode: "replace", key: "shop, sku"},
	{mode: "replace"},
}

// generator makes the files of one seed.
type generator struct {
	*rand.Rand
	rules   modelRules
	senders []string
	namings map[string]naming
	parts   []string
	// stableCount is the number of additional rows in each file, which rarely change.
	stableCount int
	serial      int
}

func newGenerator(seed int, shapes []modelRules) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), rules: shapes[seed%len(shapes)], senders: []string{""}, namings: map[string]naming{}, parts: []string{"a"}}
	g.rules.hasHistory, g.rules.minQuantity = !g.isOneIn(4), 1
	if g.rules.hasSenders {
		g.senders = []string{"x", "y"}
	}
	for _, sender := range g.senders {
		if g.namings[sender] = pick(g, dated, dated, dated, overwritten, numbered); g.rules.mode == "replace" {
			g.namings[sender] = overwritten
		}
	}
	if g.rules.mode == "replace" {
		g.parts = []string{"a", "b", "c"}
	} else if g.isOneIn(2) {
		g.parts = []string{"a", "b"}
	}
	if g.isOneIn(4) {
		g.stableCount = 200
	}
	return g
}

func pick[Choice any](g *generator, choices ...Choice) Choice { return choices[g.IntN(len(choices))] }

func (g *generator) isOneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) listParts(sender string) []string {
	if g.namings[sender] == numbered {
		return g.parts[:1]
	}
	return g.parts
}

func formatDay(day int) string {
	return time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// buildFile returns a sender's file for t. An undated sender ignores day.
func (g *generator) buildFile(sender, part string, day int) inputFile {
	g.serial++
	file := inputFile{table: "t", sender: sender, part: part, serial: g.serial}
	name := "t_" + part
	switch g.namings[sender] {
	case dated:
		file.day, name = day, name+"_"+formatDay(day)
	case numbered:
		name += fmt.Sprintf("_%03d", g.serial)
	case overwritten:
	}
	file.path = path.Join(sender, name+".csv")
	file.records = g.buildRecords(file)
	return file
}

func (g *generator) buildParentFile(day int) inputFile {
	g.serial++
	file := inputFile{table: "p", path: "p_" + formatDay(day) + ".csv", day: day, serial: g.serial}
	for range 1 + g.IntN(2) {
		file.records = append(file.records, record{shop: "x", sku: pick(g, "p1", "p2", "p3"), quantity: 2 + g.IntN(2), note: "n"})
	}
	return file
}

// buildRecords returns new content for file. Two lists of one part share most keys, and lists of two parts share none.
func (g *generator) buildRecords(file inputFile) (records []record) {
	prefix, shops := file.part, []string{file.sender}
	if file.sender == "" {
		shops = pick(g, []string{"x"}, []string{"x", "y"}, []string{"x", "y"})
	}
	switch {
	case g.rules.mode == "append":
		prefix = fmt.Sprint(g.serial, "n")
	case g.rules.completeFor == "" || file.part == deltaPart:
		prefix = pick(g, "a", "b")
	}
	for _, shop := range shops {
		for i := range 5 {
			isRequired := i < 3 && g.rules.completeFor != "" && file.part != deltaPart
			if isRequired || i == 0 && g.isOneIn(2) || g.isOneIn(2) {
				records = append(records, g.buildRecord(shop, fmt.Sprint(prefix, i)))
			}
		}
	}
	// The first record is valid under every definition, and its note makes the content unique.
	records = slices.Insert(records, 0, record{shop: shops[0], sku: prefix + "0", quantity: 2, note: fmt.Sprint("s", g.serial)})
	if g.isOneIn(3) {
		repeated := pick(g, records...)
		records = append(records, pick(g, repeated, g.buildRecord(repeated.shop, repeated.sku)))
	}
	if g.isOneIn(6) {
		records = append(records, record{shop: shops[0], sku: "skipped", quantity: 2, action: "S"})
	}
	if file.part == deltaPart {
		for i := range records {
			if g.isOneIn(3) && records[i].action == "" {
				records[i].action, records[i].quantity = "D", 2
			}
		}
		return records
	}
	for i := range g.stableCount {
		if row := (record{shop: shops[0], sku: fmt.Sprint(prefix, 100+i), quantity: 5}); !g.isOneIn(100) {
			if g.isOneIn(100) {
				row.quantity = pick(g, 0, 6)
			}
			records = append(records, row)
		}
	}
	return records
}

// buildRecord draws from few values, so that rows often repeat. Quantity 0 is always rejected, and 1 under the stricter rule.
func (g *generator) buildRecord(shop, sku string) record {
	row := record{shop: shop, sku: sku, quantity: pick(g, 0, 1, 2, 2, 2, 2, 2, 3, 3), note: pick(g, "n", "n", "n", "m")}
	if g.rules.hasParent {
		row.parent = pick(g, "", "p1", "p1", "p1", "p2", "p3")
	}
	return row
}
