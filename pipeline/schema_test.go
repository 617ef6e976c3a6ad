package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// Update is exported for the package's external tests.
var Update = flag.Bool("update", false, "rewrite the expected output of the fixtures, and the JSON Schema")

const referencePage, schemaFile = "../docs/definition.md", "../docs/pipeline.schema.json"

// TestSchemaIsCurrent generates the JSON Schema from the Spec's types, with the
// words of the reference page, which therefore has to cover every key.
func TestSchemaIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	if err != nil {
		t.Fatal(err)
	}
	g := generator{t: t, page: string(page), definitions: map[string]*schema{}}
	root := g.part(reflect.TypeFor[Spec]())
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Waybill pipeline", g.definitions
	want, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if want = append(want, '\n'); *Update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(schemaFile); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is stale; run go test ./pipeline -update", schemaFile)
	}
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Others is false or a schema.
	Others      any                `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

type generator struct {
	t           *testing.T
	page        string
	definitions map[string]*schema
}

var (
	// headings are those of the reference page that are not a type's name.
	headings = map[string]string{
		"Spec": "Pipeline", "Param": "Parameter", "Postgres": "PostgreSQL source", "Derived": "Derived table", "Section": "Report section",
		"ColumnOverride": "Column override",
	}
	enums = map[string][]string{
		"Type": words(columnTypes), "Mode": words(modes), "Chart": words(charts), "DateOrder": words(dateOrders), "DecimalMark": words(decimalMarks),
		"FileOrder": words(fileOrders), "Language": words(languages),
	}
	keyRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (.*) \\|$")
	link   = regexp.MustCompile(`\[([^]]*)\]\([^)]*\)`)
)

func words[Word ~string](known []Word) []string {
	return each(known, func(w Word) string { return string(w) })
}

// value describes a type. No key is required and each may be null, as with extends.
func (g *generator) value(t reflect.Type) *schema {
	switch kind := t.Kind(); {
	case enums[t.Name()] != nil:
		return &schema{AnyOf: []*schema{{Enum: enums[t.Name()]}, {Type: []string{"null"}}}}
	case isLabelled(t), kind == reflect.Map:
		return &schema{Type: []string{"object", "null"}, Others: g.value(t.Elem())}
	case kind == reflect.Slice:
		item := g.value(t.Elem())
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
	case kind == reflect.Pointer:
		return g.value(t.Elem())
	case kind == reflect.Struct:
		g.definitions[t.Name()] = g.part(t)
		spellings := []*schema{{Ref: "#/definitions/" + t.Name()}}
		if short := forms[t].short; short != "" {
			spellings = append(spellings, g.value(fieldOf(reflect.Zero(t), short).Type()))
		}
		if t == reflect.TypeFor[History]() {
			spellings = append(spellings, &schema{Type: []string{"boolean"}})
		}
		return &schema{AnyOf: spellings}
	case kind == reflect.String:
		return &schema{Type: []string{"string", "number", "boolean", "null"}}
	case kind == reflect.Bool:
		return &schema{Type: []string{"boolean", "null"}}
	case kind == reflect.Float64:
		return &schema{Type: []string{"number", "null"}}
	default:
		return &schema{Type: []string{"integer", "null"}}
	}
}

func (g *generator) part(t reflect.Type) *schema {
	properties := map[string]*schema{}
	for _, key := range keysOf(t) {
		properties[key] = g.value(fieldOf(reflect.Zero(t), key).Type())
	}
	switch t {
	case reflect.TypeFor[Spec]():
		properties[extendsKey] = &schema{Type: []string{"string"}}
	case reflect.TypeFor[Table]():
		properties["on_overwrite"].AnyOf[0].Enum = words(overwriteModes)
	case reflect.TypeFor[Param]():
		properties["type"] = &schema{Enum: words(paramTypes)}
	}
	heading := cmp.Or(headings[t.Name()], t.Name())
	_, section, _ := strings.Cut(g.page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, row := range keyRow.FindAllStringSubmatch(section, -1) {
		if property := properties[row[1]]; property != nil {
			property.Description = link.ReplaceAllString(row[2], "$1")
		} else {
			g.t.Errorf("%s lists %q under %s, which has no such key", referencePage, row[1], heading)
		}
	}
	for key, property := range properties {
		if property.Description == "" {
			g.t.Errorf("%s lacks %q under %s", referencePage, key, heading)
		}
	}
	return &schema{Type: []string{"object", "null"}, Properties: properties, Others: false}
}
