package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// YAML builds a definition and writes it so that Parse gives the same Spec. It
// leaves out what is the default, except a table's mode. The error is a Problems.
func YAML(spec Spec) (string, error) {
	spec, err := Build(spec)
	if err != nil {
		return "", err
	}
	spec.dropDefaults()
	for i, table := range spec.Tables {
		if len(table.Key) > 0 {
			fill(&spec.Tables[i].Mode, Upsert)
		}
		if reflect.DeepEqual(table.Layouts, []Layout{{Name: DefaultLayout}}) {
			spec.Tables[i].Layouts = nil
		}
	}
	var text strings.Builder
	for _, p := range listPairs(reflect.ValueOf(spec)) {
		if p.value.Kind() == reflect.Slice {
			text.WriteString("\n")
		}
		text.WriteString(p.formatBlock(""))
	}
	return text.String(), nil
}

// The encoder of goccy/go-yaml v1.19 is not used, because it writes some strings
// so that they parse differently: those with a tab or a carriage return, "? x",
// "a{b" in a flow sequence, and keys with a line break. FuzzYAML has them as seeds.

// pair is a key, as it is written, and its value.
type pair struct {
	key   string
	value reflect.Value
}

// listPairs lists the entries of a value that is written as a mapping.
func listPairs(v reflect.Value) []pair {
	var pairs []pair
	switch v.Kind() {
	case reflect.Slice:
		for _, part := range v.Seq2() {
			pairs = append(pairs, pair{formatScalar(labelOf(part), false), part})
		}
	case reflect.Map:
		values := v.Interface().(map[string]string)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			pairs = append(pairs, pair{formatScalar(name, true), reflect.ValueOf(values[name])})
		}
	default:
		_, isLimit := v.Interface().(Limit)
		for _, key := range keysOf(v.Type()) {
			if field := fieldOf(v, key); !field.IsZero() || isLimit {
				pairs = append(pairs, pair{key, reflect.Indirect(field)})
			}
		}
	}
	// A long query reads best after the settings that go with it.
	if i := slices.IndexFunc(pairs, func(p pair) bool { return p.key == "sql" }); i >= 0 && v.Kind() == reflect.Struct {
		pairs = slices.Concat(pairs[:i], pairs[i+1:], pairs[i:i+1])
	}
	return pairs
}

// formatBlock writes the pair on lines of its own.
func (p pair) formatBlock(indent string) string {
	head, inner, v := indent+p.key+":", indent+"  ", selectShortForm(p.value)
	switch value := v.Interface().(type) {
	case []Baskets:
		return head + "\n" + strings.Join(each(value, func(b Baskets) string {
			return inner + "- " + strings.TrimLeft(formatBlocks(reflect.ValueOf(b), inner+"  "), " ")
		}), "")
	case History:
		if value.Disabled {
			return head + " false\n"
		}
		return head + " " + formatFlow(v) + "\n"
	case Table, Layout, Derived, Section, map[string]string:
	case string:
		if strings.ContainsAny(value, "\n\"") && blockPattern.MatchString(value) {
			return head + " |\n" + lineStartPattern.ReplaceAllString(value, inner+"$0") + "\n"
		}
		return head + " " + formatScalar(value, false) + "\n"
	default:
		if !isLabelled(v.Type()) {
			return head + " " + formatFlow(v) + "\n"
		}
	}
	return head + "\n" + formatBlocks(v, inner)
}

func formatBlocks(v reflect.Value, indent string) string {
	return strings.Join(each(listPairs(v), func(p pair) string { return p.formatBlock(indent) }), "")
}

// selectShortForm returns the value that stands for a part in its short form, or else v.
func selectShortForm(v reflect.Value) reflect.Value {
	short := forms[v.Type()].short
	if short == "" || slices.ContainsFunc(listPairs(v), func(p pair) bool { return p.key != short }) {
		return v
	}
	return fieldOf(v, short)
}

// formatFlow writes a value on one line.
func formatFlow(v reflect.Value) string {
	if texts, isList := v.Interface().([]string); isList {
		return "[" + strings.Join(each(texts, func(text string) string { return formatScalar(text, true) }), ", ") + "]"
	}
	switch v.Kind() {
	case reflect.Struct, reflect.Map:
		return "{" + strings.Join(each(listPairs(v), func(p pair) string {
			if texts, _ := p.value.Interface().([]string); len(texts) == 1 {
				return p.key + ": " + formatScalar(texts[0], true)
			}
			return p.key + ": " + formatFlow(p.value)
		}), ", ") + "}"
	case reflect.String:
		return formatScalar(v.String(), true)
	default:
		return fmt.Sprint(v)
	}
}

var (
	plainPattern = regexp.MustCompile(`^[\pL\d_](?:[\pL\d _.,;()/*+=<>%'-]*[\pL\d_.)*%'])?$`)
	// No line of a block ends in a space, or holds what only an escape can express.
	blockPattern     = regexp.MustCompile(`^[^\pC\pZ](?:[^\pC\p{Zl}\p{Zp}]*[^\pC\pZ])?(?:\n+[^\pC\p{Zl}\p{Zp}]*[^\pC\pZ])*$`)
	lineStartPattern = regexp.MustCompile(`(?m)^.`)
)

func formatScalar(text string, inFlow bool) string {
	if plainPattern.MatchString(text) && !token.IsNeedQuoted(text) && (!inFlow || !strings.Contains(text, ",")) {
		return text
	}
	if strings.Contains(text, `"`) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
