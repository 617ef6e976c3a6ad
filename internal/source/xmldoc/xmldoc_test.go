package xmldoc_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/pipeline"
)

const nut, bolt = `<item id="1"><name>nut</name><qty>5</qty></item>`, `<item id='2' name="bolt"/>`

var documentCases = map[string]struct {
	content  string
	expected []string
}{
	"one line":     {"<?xml version='1.0'?>\n<feed>" + nut + nut + "</feed>", []string{"1: 1|nut|5", "2: 1|nut|5"}},
	"indented":     {"<!DOCTYPE feed [<!ELEMENT feed ANY>]>\r\n<feed>\r\n" + nut + "\r\n<!--\n<item/>-->\n<item\nid='2'/></feed>\n", []string{"3: 1|nut|5", "6: 2||"}},
	"one record":   {"<feed><sent>today</sent><items>" + bolt + "</items></feed>", []string{"1: 2|bolt|"}},
	"mixed styles": {"<feed>" + nut + bolt + "</feed>", []string{"1: 1|nut|5", "2: 2|bolt|"}},
	"root":         {nut, []string{"1: 1|nut|5"}},
	"namespaces":   {`<a:feed xmlns:a="x"><a:item xmlns="y" a:id="1"><a:qty xsi:nil="true"/></a:item></a:feed>`, []string{"1: 1||"}},
	"text":         {`<item id="&#49;"><name>a &amp; <![CDATA[<b>]]><i>c</i>!</name></item>`, []string{"1: 1|a & <b>c!|"}},
	"repeated":     {`<item id="1"><name>a"</name><name>b</name><name/></item>`, []string{`1: 1|["a\"","b",""]|`}},
	"leaf records": {`<names><name>a</name><name/><name>b</name></names>`, []string{"1: |a|", "3: |b|"}},
	"own text":     {`<names><name id="1">a</name><name id="2">b</name></names>`, []string{"1: 1|a|", "2: 2|b|"}},
	"Latin-1":      {"<?xml version='1.0' encoding='ISO-8859-1'?><item id='1' name='caf\xE9'/>", []string{"1: 1|café|"}},
	"UTF-16":       {sourcetest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("<item id='1' name='é'/>")), []string{"1: 1|é|"}},
	"false UTF-16": {"<?xml version='1.0' encoding='utf-16'?><item id='1' name='é'/>", []string{"1: 1|é|"}},
	"entities": {`<!DOCTYPE feed [<!ENTITY a "x"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "other.xml">]><feed><item><name>&b;</name></item><item><qty>&c;</qty></item>` + nut + "</feed>", []string{
		`1! the value of "name" cannot be read: the entity "b" is not one of the five that XML predefines`,
		`2! the value of "qty" cannot be read: the entity "c" is not one of the five that XML predefines`, "3: 1|nut|5"}},
}

func TestRecords(t *testing.T) {
	for name, c := range documentCases {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xml", c.content), c.expected...)
		})
	}
}

func TestHeadersAndSourceText(t *testing.T) {
	const record = "<item id='a'>\n<id>b</id><price currency='EUR'>3.5</price><size><width>2</width></size></item>"
	input := sourcetest.NewInput("a.xml", "<feed>"+record+" <item/></feed>")
	sourcetest.AssertEqual(t, []string{"@id", "id", "price", "price.currency", "size.width"}, sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, nil)).Header)
	expected := []sourcetest.Record{{Line: 1, Cells: []string{"a", "b", "3.5", "EUR", "2"}, Typed: make([]bool, 5), Raw: record}}
	sourcetest.AssertEqual(t, expected, sourcetest.Must(sourcetest.Reader{}.ReadAll(input)))
}

func TestSeveralValuesAreNotJoined(t *testing.T) {
	const rejected = `! the value of "qty" cannot be read: it holds several values; map the column to one of them`
	input := sourcetest.NewInput("a.xml", `<feed><item id="1"><qty><net>1</net><gross>2</gross></qty></item>
<item id="2"><qty>1<spare>2</spare></qty></item>
<item id="3"><qty><net>1</net><gross/></qty></item></feed>`)
	sourcetest.Reader{Columns: []string{"id", "qty"}, DeclaredType: pipeline.Integer}.AssertRecords(t, input, "1"+rejected, "2"+rejected, "3: 3|1")
	sourcetest.Reader{Columns: []string{"id", "qty"}, DeclaredType: pipeline.Text}.AssertRecords(t, input, "1"+rejected, "2: 2|12", "3: 3|1")
}

func TestRecordPath(t *testing.T) {
	selectPath := func(path string) sourcetest.Reader {
		return sourcetest.Reader{Options: source.Options{RecordPath: path}, Columns: sourcetest.Stock.Columns}
	}
	input := sourcetest.NewInput("a.xml", "<feed><added>"+nut+nut+"</added><changed>"+bolt+"</changed><removed/></feed>")
	sourcetest.Stock.AssertError(t, input, `the records could be at "feed.added.item" or "feed.changed.item"`)
	for _, path := range []string{"feed.changed.item", "changed.item", "changed"} {
		selectPath(path).AssertRecords(t, input, "1: 2|bolt|")
	}
	selectPath("removed.item").AssertError(t, input, "the document has no records")
	selectPath("removed").AssertError(t, input, "the document has no records")
}

func TestInvalidFileErrors(t *testing.T) {
	for content, expected := range map[string]string{
		"<?xml version='1.0'?>":                "the file is empty",
		"<feed><items/></feed>":                "the document has no records",
		"<feed>" + nut:                         "the XML document was cut short",
		"<feed>" + nut[:8]:                     "the XML document was cut short",
		"<feed>\n<item></feed>":                "line 2: the file is not valid XML (<item> is closed by </feed>)",
		nut + "\n" + nut:                       "line 2: the file is not valid XML (<item> follows the root element)",
		"<item id=1 name='a'/>":                "an attribute has no quoted value",
		"id,name\n1,nut\n":                     "there is text outside the root element",
		"<feed>\n<item name='\xE9'/></feed>":   "line 2: the text is not valid utf-8",
		"<?xml version='1.0' encoding='x-y'?>": `declares the unknown encoding "x-y"`,
		strings.Repeat("<a>", 30_000):          "over 100 levels of nesting",
	} {
		sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.xml", content), expected)
	}
}

func FuzzXMLDocument(f *testing.F) {
	for _, c := range documentCases {
		f.Add(c.content)
	}
	sourcetest.FuzzFile(f, "a.xml")
}
