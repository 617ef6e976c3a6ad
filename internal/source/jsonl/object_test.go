package jsonl

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/source"
)

// FuzzJSONLine compares the members of a line with those from encoding/json.
func FuzzJSONLine(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":"x"}`, ` { "a" : [1, {"b":"]"}] , "c" : null } `, `{"\u00e9":"\ud83d\ude00\n\\"}`,
		`{"a":"\ud83d\u0041"}`, `{"a":1,"a":2}`, `{"a":"`, `[]`, `{"a":-0.1e+5,"":true}`,
		`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1,}`, `{"a":nul}`, `{"a":"\x"}`, "{\"a\":\"\t\"}", `{"a":[1}]}`, `{}`, `{} x`, `{"a\ud83d":"b\ude00c"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		collector := newObjectParser(nil)
		collector.collectKeys([]byte(line))
		if !utf8.ValidString(line) || len(line) > 10_000 {
			return
		}
		var expected map[string]json.RawMessage
		isObject := json.Unmarshal([]byte(line), &expected) == nil && expected != nil
		parser := newObjectParser(collector.keys)
		if malformed := parser.parseLine([]byte(line)); malformed != "" || !isObject {
			if malformed == "" || isObject && !strings.HasSuffix(malformed, "twice") {
				t.Fatalf("malformed is %q", malformed)
			}
			return
		}
		for key, value := range expected {
			index, found := parser.keyIndexes[strings.TrimSpace(key)]
			text := string(value)
			if value[0] == '"' || text == "null" {
				text = ""
				if err := json.Unmarshal(value, &text); err != nil {
					t.Fatal(err)
				}
			}
			var cell source.Cell
			if !found {
				t.Fatalf("the key %q is not among %q", key, parser.keys)
			} else if ok := parser.fillCell(index, &cell); ok && string(cell.Text) != text || !ok && !strings.Contains(text, "\uFFFD") {
				t.Fatalf("%q is %q (%v), expected %q", key, cell.Text, ok, text)
			}
		}
	})
}
