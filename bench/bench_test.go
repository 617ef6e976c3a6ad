package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTenfoldIsGeneratedOnce(t *testing.T) {
	writes := 0
	base := input{"base", func(_ context.Context, _ options, directory string) error {
		writes++
		return os.WriteFile(filepath.Join(directory, "day.csv"), []byte("Item,InvoiceNo\n\"a, b\",C7\n"), 0o600)
	}}
	o := options{workDirectory: t.TempDir(), size: 1}
	for range 2 {
		directory, err := newTenfoldInput(base).ensureDirectory(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(filepath.Join(directory, "day.csv"))
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		if writes != 1 || len(lines) != 11 || lines[1] != `"a, b",C70` || lines[10] != `"a, b",C79` {
			t.Errorf("after %d writes:\n%s", writes, text)
		}
	}
}

func TestRowsReportMissedTargets(t *testing.T) {
	up, peer := []sample{{1, 100}, {4, 300}, {2, 200}}, []sample{{3, 900}, {4, 900}, {5, 900}}
	for expected, r := range map[string]resultRow{
		"| a | 2.000 |  | p.py | 4.000 | 2.50× | 2× | 300 |  | 900 |  |":                {title: "a", script: "p.py", target: 2, up: up, peer: peer},
		"|  | 2.000 | 4.000 |  | 4.000 | 2.50× | 3× | 300 | 900 | 900 | time, memory |": {target: 3, up: up, oneShot: peer, peer: peer},
		"|  | 0.100 | 1.300 |  |  |  | 0.3 s, 1.2 s | 1 | 1 |  | time |":                {isTiny: true, up: []sample{{0.1, 1}}, oneShot: []sample{{1.3, 1}}},
	} {
		if diff := cmp.Diff(expected, r.formatMarkdown()); diff != "" {
			t.Errorf("row (-expected +actual):\n%s", diff)
		}
	}
}

func TestBaselineRowShowsTheMedianAndRangeOfSpeedups(t *testing.T) {
	row := baselineRow{"a", []sample{{1, 100}, {4, 300}, {2, 200}}, []sample{{3, 900}, {2, 800}, {5, 700}}}
	if diff := cmp.Diff("| a | 2.000 | 3.000 | 2.50× | 0.50–3.00× | 300 | 900 |", row.formatMarkdown()); diff != "" {
		t.Errorf("row (-expected +actual):\n%s", diff)
	}
}

func TestLimitsCompareSteps(t *testing.T) {
	r := results{rows: []resultRow{{title: "a", up: []sample{{2, 0}}}, {title: "b", up: []sample{{3, 0}}, limit: limit{"a", 1.3}},
		{title: "c", up: []sample{{1, 0}}, limit: limit{"a", 1}}, {title: "d", limit: limit{"not timed", 1}}}}
	if diff := cmp.Diff([]string{"| b | a | 1.50 | 1.3 | time |", "| c | a | 0.50 | 1 |  |"}, r.formatLimits()[3:]); diff != "" {
		t.Errorf("rows (-expected +actual):\n%s", diff)
	}
}
