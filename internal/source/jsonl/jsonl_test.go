package jsonl_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

func TestJSONLines(t *testing.T) {
	const validLine = `{"id":9,"name":"z","qty":0}`
	for name, c := range map[string]struct{ line, expected string }{
		"spaces and order": {` { "qty" : 5 , "id" : 1 , "name" : "nut" } `, ": 1|nut|5"},
		"null and absent":  {`{"id":1,"name":null}`, ": 1||"},
		"exact numbers":    {`{"id":12345678901234567890,"qty":-1.10e2}`, ": 12345678901234567890||-1.10e2"},
		"escapes":          {`{"\u0069d":true,"name":"\"\u00e9\n\ud83d\ude00\/\\"}`, ": true|\"é\n😀/\\|"},
		"nested":           {`{"name":["a]", {"b":"}"}],"qty":{"id":2}}`, `: |["a]", {"b":"}"}]|{"id":2}`},
		"not JSON":         {`{"id":1,`, "! the line is not valid JSON"},
		"two objects":      {`{"id":1}{"id":2}`, "! the line is not valid JSON"},
		"not an object":    {`[1,2]`, "! the line is not a JSON object"},
		"key twice":        {`{"id":1,"id":2}`, `! the key "id" is given twice`},
		"lone surrogate":   {`{"name":"\ud83d"}`, `! the value of "name" has half of a surrogate pair, which is not text`},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.jsonl", "\uFEFF"+c.line+"\r\n\r\n"+validLine), "1"+c.expected, "3: 9|z|0")
		})
	}
}

func TestOnlyStringsAreUntyped(t *testing.T) {
	actual := sourcetest.Must(sourcetest.Stock.ReadAll(sourcetest.NewInput("a.jsonl", `{"id":1.234,"name":"1.234","qty":[1]}`)))[0].Typed
	sourcetest.AssertEqual(t, []bool{true, false, true}, actual)
}

func TestInvalidFileErrors(t *testing.T) {
	for content, expected := range map[string]string{
		"\n \n":                       "the file is empty",
		"{\n  \"id\": 1\n}\n":         "write one whole object on each line",
		"{\"id\":1}\n{\"id\":":        "line 2: the file ends in the middle of a row",
		"{\"id\":1}\n{\"\xE9\":2}\n":  "line 2: the text is not valid utf-8",
		"[{\"id\":1},\n{\"id\":2}]\n": "write one whole object on each line",
	} {
		sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.jsonl", content), expected)
	}
}

func TestNestedValuesHaveHeadersOnlyIfOneIsMapped(t *testing.T) {
	input := sourcetest.NewInput("a.jsonl", `{"id":1,"price":{"net":{"\u0061mount":1.5},"unit":"\u20ac"}}
{"id":2,"price":null}
{"id":3,"price.unit":"$"}
{"id":4,"price":{"unit":"a","unit":"b"}}`)
	sourcetest.Reader{Columns: []string{"id", "price.net.amount", "price.unit"}}.AssertRecords(t, input,
		"1: 1|1.5|€", "2: 2||", "3: 3||$", `4! the key "price.unit" is given twice`)
	shape := sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, sourcetest.NewScorer("id", "price")))
	sourcetest.AssertEqual(t, []string{"id", "price", "price.unit"}, shape.Header)
}
