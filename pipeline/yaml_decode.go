package pipeline

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/waybill-etl/waybill/internal/suggest"
)

// decode lays node over target. Mappings merge with what target holds, which is
// how extends works, and everything else takes its place.
func (d *document) decode(at path, node ast.Node, target reflect.Value) {
	if node = d.resolve(at, node); node == nil {
		return
	}
	switch kind := target.Kind(); {
	case isLabelled(target.Type()):
		var labels []string
		for _, part := range target.Seq2() {
			labels = append(labels, labelOf(part))
		}
		for _, e := range d.entries(at, node) {
			labels = d.decodeLabelled(at, e, target, labels)
		}
	case kind == reflect.Slice:
		d.decodeList(at, node, target)
	case kind == reflect.Map:
		d.decodeMap(at, node, target.Addr().Interface().(*map[string]string))
	case kind == reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		d.decode(at, node, target.Elem())
	case target.Type() == reflect.TypeFor[History]():
		d.decodeHistory(at, node, target.Addr().Interface().(*History))
	case kind == reflect.Struct:
		d.decodePart(at, node, target)
	default:
		d.decodeScalar(at, node, target)
	}
}

func (d *document) decodePart(at path, node ast.Node, part reflect.Value) {
	if short := forms[part.Type()].short; short != "" && node.Type() != ast.MappingType && !isBlank(node) {
		d.decode(at.to(short), node, fieldOf(part, short))
		return
	}
	entries := d.entries(at, node)
	d.decodeFields(at, entries, part)
	if limit, ok := part.Addr().Interface().(*Limit); ok && len(entries) > 0 {
		limit.Zero = limit.Percent == 0 && limit.Rows == 0
	}
}

// decodeHistory takes a boolean, or a mapping of settings, which enables the history.
func (d *document) decodeHistory(at path, node ast.Node, history *History) {
	history.Disabled = false
	if node.Type() == ast.MappingType || isBlank(node) {
		d.decodePart(at, node, reflect.ValueOf(history).Elem())
	} else if text, ok := d.text(at, node); ok {
		if enabled, err := canonical(Boolean, text); err != nil {
			d.refuse(at, node, "takes true, false or a mapping such as {name: versions}, not %q", text)
		} else if enabled == "false" {
			*history = History{Disabled: true}
		}
	}
}

func (d *document) decodeFields(at path, entries []entry, part reflect.Value) {
	keys := keysOf(part.Type())
	for _, e := range entries {
		key := e.key
		if !slices.Contains(keys, key) {
			// Reading on as if the suggestion were taken keeps one slip to one message.
			if key = d.refuseKey(at, e, keys); key == "" || key == extendsKey {
				continue
			}
		}
		d.places[at.to(key)] = e.label.GetToken().Position
		if isNull(e.value) {
			fieldOf(part, key).SetZero()
		} else {
			d.decode(at.to(key), e.value, fieldOf(part, key))
		}
	}
}

// refuseKey returns the key that was probably meant, if there is one.
func (d *document) refuseKey(at path, e entry, keys []string) string {
	if at == "" {
		keys = append(keys, extendsKey)
	}
	if isBlank(e.value) && e.label.GetToken().NextType() != token.MappingValueType {
		d.refuse(at, e.label, "%q stands alone; between { and }, put a value that holds a comma in quotes", e.key)
		return ""
	}
	d.refuse(at, e.label, "unknown key %q%s", e.key, suggest.FormatChoices(e.key, keys))
	return suggest.FindNearest(e.key, keys)
}

// decodeLabelled adds a part to a list, or changes or removes the one with that label.
// It takes and returns the labels of the list's parts.
func (d *document) decodeLabelled(at path, e entry, list reflect.Value, labels []string) []string {
	part := reflect.New(list.Type().Elem()).Elem()
	setLabel(part, e.key)
	label := labelOf(part)
	at, i := at.to(label), slices.Index(labels, label)
	d.places[at] = e.label.GetToken().Position
	switch remove := isNull(e.value); {
	case remove && i < 0:
		d.refuse(at, e.value, "null removes an entry of the definition that this one extends, but there is no %q%s", e.key, suggest.FormatHint(e.key, labels))
	case remove:
		list.Set(reflect.AppendSlice(list.Slice(0, i), list.Slice(i+1, list.Len())))
		return slices.Delete(labels, i, i+1)
	case i < 0:
		d.decode(at, e.value, part)
		list.Set(reflect.Append(list, part))
		return append(labels, label)
	default:
		d.decode(at, e.value, list.Index(i))
	}
	return labels
}

// decodeList takes a single item for a list of one.
func (d *document) decodeList(at path, node ast.Node, list reflect.Value) {
	var items []ast.Node
	if sequence, ok := node.(*ast.SequenceNode); ok {
		items = sequence.Values
	} else if !isBlank(node) {
		items = []ast.Node{node}
	}
	list.Set(reflect.MakeSlice(list.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(at.index(i), item, list.Index(i))
	}
}

func (d *document) decodeMap(at path, node ast.Node, target *map[string]string) {
	if *target == nil {
		*target = map[string]string{}
	}
	for _, e := range d.entries(at, node) {
		d.places[at.to(e.key)] = e.label.GetToken().Position
		if isNull(e.value) {
			delete(*target, e.key)
		} else {
			(*target)[e.key], _ = d.text(at.to(e.key), e.value)
		}
	}
}

func (d *document) decodeScalar(at path, node ast.Node, target reflect.Value) {
	text, ok := d.text(at, node)
	if !ok {
		return
	}
	if !isBlank(node) {
		d.places[at] = node.GetToken().Position
	}
	want := ""
	switch target.Kind() {
	case reflect.Bool:
		word, err := canonical(Boolean, text)
		target.SetBool(word == "true")
		ok, want = err == nil, "true or false"
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if ok, want = err == nil && decimalPattern.MatchString(text), "a number"; ok {
			target.SetFloat(number)
		}
	case reflect.String:
		// The line break that ends a block is not part of its value.
		if node.Type() == ast.LiteralType {
			text = strings.TrimRight(text, "\n")
		}
		target.SetString(text)
	default:
		number, err := strconv.ParseInt(text, 10, 64)
		target.SetInt(number)
		ok, want = err == nil, "a whole number"
	}
	if !ok {
		d.refuse(at, node, "takes %s, not %q", want, text)
	}
}
