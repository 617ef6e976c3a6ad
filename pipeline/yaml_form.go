package pipeline

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/waybill-etl/waybill/internal/sqlscan"
)

// form says how a part of a Spec is written in YAML. Its keys are its JSON
// names. Parse, YAML and the JSON Schema all go by this.
type form struct {
	// label is the key whose value names the part. A list of such parts is
	// written as a mapping from each label to the rest.
	label string
	// short is the key whose value may stand for the whole part.
	short string
	// hidden is a key that YAML has no use for.
	hidden string
}

var forms = map[reflect.Type]form{
	reflect.TypeFor[Param]():          {label: "name"},
	reflect.TypeFor[Table]():          {label: "name"},
	reflect.TypeFor[Column]():         {label: "name", short: "type"},
	reflect.TypeFor[Layout]():         {label: "name"},
	reflect.TypeFor[ColumnOverride](): {label: "name"},
	reflect.TypeFor[Skip]():           {label: "column", short: "values"},
	reflect.TypeFor[Reference]():      {label: "columns", short: "table"},
	reflect.TypeFor[Postgres]():       {short: "table"},
	reflect.TypeFor[Limit]():          {hidden: "zero"},
	reflect.TypeFor[History]():        {hidden: "disabled"},
	reflect.TypeFor[Check]():          {label: "name", short: "sql"},
	reflect.TypeFor[Derived]():        {label: "name", short: "sql"},
	reflect.TypeFor[Export]():         {label: "file", short: "sql"},
	reflect.TypeFor[Section]():        {label: "title", short: "sql"},
}

// extendsKey is the one key of a YAML definition that a Spec does not keep.
const extendsKey = "extends"

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

// fieldKeys caches listFieldKeys by type.
var fieldKeys sync.Map

// listFieldKeys returns the key of each field of a struct. The caller must not change the result.
func listFieldKeys(part reflect.Type) []string {
	keys, isCached := fieldKeys.Load(part)
	if !isCached {
		keys, _ = fieldKeys.LoadOrStore(part, each(reflect.VisibleFields(part), keyOf))
	}
	return keys.([]string)
}

// keysOf lists the keys of a part's mapping.
func keysOf(part reflect.Type) []string {
	return slices.DeleteFunc(slices.Clone(listFieldKeys(part)), func(key string) bool {
		return key == "" || key == forms[part].label || key == forms[part].hidden
	})
}

func fieldOf(part reflect.Value, key string) reflect.Value {
	return part.Field(slices.Index(listFieldKeys(part.Type()), key))
}

// isLabelled reports whether a list is written as a mapping.
func isLabelled(list reflect.Type) bool {
	return list.Kind() == reflect.Slice && forms[list.Elem()].label != ""
}

// labelOf spells a part's label. That of a Reference is a list of columns.
func labelOf(part reflect.Value) string {
	label := fieldOf(part, forms[part.Type()].label)
	if columns, isList := label.Interface().([]string); isList {
		return strings.Join(columns, ",")
	}
	return label.String()
}

func setLabel(part reflect.Value, text string) {
	if label := fieldOf(part, forms[part.Type()].label); label.Kind() == reflect.Slice {
		label.Set(reflect.ValueOf(listItems(text)))
	} else {
		label.SetString(text)
	}
}

// dropDefaults takes out of a built Spec the settings and needs that Build would put back.
func (s *Spec) dropDefaults() {
	s.Version = 0
	s.eachDefault(drop[string], drop[Limit])
	for _, step := range s.steps() {
		read := sqlscan.ListTablesRead(step.sql, s.Name)
		if *step.needs = slices.DeleteFunc(*step.needs, func(name string) bool { return slices.Contains(read, name) }); len(*step.needs) == 0 {
			*step.needs = nil
		}
	}
}

func drop[T comparable](setting *T, fallback T) {
	if *setting == fallback {
		*setting = *new(T)
	}
}
