package pipeline

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// parseAndMeasure returns the bytes that Parse allocates, which unlike its duration do not depend on the machine's load.
func parseAndMeasure(text string) (allocatedBytes uint64, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = Parse("test.yaml", []byte(text), nil)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

func repeatNumbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestSmallDefinitionsNeedLittleMemory(t *testing.T) {
	const nested = "nested too deeply"
	for name, c := range map[string]struct {
		text, expectedError string
		maxBytes            uint64
	}{
		"brackets":       {strings.Repeat("[", 30_000), nested, 20 << 20},
		"braces":         {"name: " + strings.Repeat("{a: ", 8000), nested, 20 << 20},
		"list items":     {"name:\n" + strings.Repeat("- ", 15_000), nested, 20 << 20},
		"explicit keys":  {strings.Repeat("? ", 15_000), nested, 20 << 20},
		"a long key":     {strings.Repeat("k", 15_000) + ": [" + strings.Repeat("1,", 7000) + "]", nested, 20 << 20},
		"1,000 columns":  {"name: wide\ntables:\n  t:\n    columns:\n" + repeatNumbered("      c%d: {type: decimal, validate: required}\n", 1000), "", 40 << 20},
		"1,000 in a row": {"name: wide\ntables: {t: {columns: {" + repeatNumbered("c%d: text, ", 1000) + "last: text}}}", "", 40 << 20},
		"aliases of aliases": {"name: bomb\ntables:\n  t: &t\n    layouts:\n      l: &l {headers: {" + repeatNumbered("c%d: a, ", 500) + "}}\n" +
			repeatNumbered("      l%d: *l\n", 500) + repeatNumbered("  t%d: *t\n", 500), "aliases", 400 << 20},
	} {
		allocatedBytes, err := parseAndMeasure(c.text)
		if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) || allocatedBytes > c.maxBytes {
			t.Errorf("%s: Parse allocated %d MB and returned %.200v", name, allocatedBytes>>20, err)
		}
	}
}
