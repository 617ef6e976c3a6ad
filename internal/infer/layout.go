package infer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/pipeline"
)

// draftLayout is a layout, the inputs that it reads, and the reason for each of its keys.
type draftLayout struct {
	pipeline.Layout
	inputs  []*input
	reasons map[string]string
}

// getSignature is equal for layouts with the same settings.
func (l draftLayout) getSignature() string {
	l.Name, l.Files = "", nil
	text, _ := json.Marshal(l.Layout) // plain data
	return string(text)
}

func (l draftLayout) isEmpty() bool { return l.getSignature() == draftLayout{}.getSignature() }

// draftLayout returns the settings that one input needs. encoding is that of its sender.
func (t *table) draftLayout(in *input, encoding textEncoding, o Options) draftLayout {
	s := in.sender
	l := draftLayout{Layout: in.layout, inputs: []*input{in}, reasons: maps.Clone(in.reasons)}
	if encoding = cmp.Or(in.encoding, encoding); encoding.label != utf8Label {
		l.Encoding, l.reasons["encoding"] = encoding.label, encoding.reason
	}
	l.DateOrder, l.reasons["date_order"] = pipeline.DateOrder(s.dateOrder.value), s.dateOrder.reason
	l.Decimal, l.reasons["decimal"] = pipeline.DecimalMark(s.decimal.value), s.decimal.reason
	l.Language, l.reasons["language"] = s.language, "a guess from the month names"
	if slices.ContainsFunc(t.columns, func(c *column) bool { return c.Type == pipeline.TimestampTZ && c.traits.has(unzoned) }) {
		l.Timezone, l.reasons["timezone"] = o.Timezone, "as --timezone says"
	}
	// A layout without headers must find over half of the table's columns.
	isMinority := len(in.fields)*2 <= len(t.columns)-len(t.placeholders)
	l.Headers = map[string]string{}
	for c, f := range in.fieldOf {
		switch {
		case f.isNumbered:
			l.Headers[c.Name] = "#" + strconv.Itoa(f.index+1)
			if f.header != "" {
				l.reasons["headers/"+c.Name] = "by position, since the header " + quote(f.header) + " does not identify it"
			} else if in.countNamedFields() > 0 {
				l.reasons["headers/"+c.Name] = "by position, since it has no header"
			}
		case f.key != c.first.key:
			l.Headers[c.Name], l.reasons["headers/"+c.Name] = f.header, "a guess from its meaning or position"
		case isMinority || c.first.isNumbered:
			l.Headers[c.Name] = f.header
		}
	}
	if len(l.Headers) == 0 {
		l.Headers = nil
	}
	return l
}

// listVariants returns the sender's layouts. The last is that of its newest file, and is for those that follow too.
func (t *table) listVariants(s *sender, o Options) (variants []draftLayout) {
	inputs := slices.Concat(listDeliveries(s.inputs)...)
	// A file in plain ASCII takes the encoding of its sender's newest other file.
	var encoding textEncoding
	if o.Encoding != "" {
		encoding = textEncoding{o.Encoding, "as --encoding says"}
	}
	for _, in := range inputs {
		encoding = cmp.Or(in.encoding, encoding)
	}
	for _, in := range inputs {
		l := t.draftLayout(in, encoding, o)
		if index := slices.IndexFunc(variants, func(v draftLayout) bool { return v.getSignature() == l.getSignature() }); index >= 0 {
			l = variants[index]
			l.inputs, variants = append(l.inputs, in), slices.Delete(variants, index, index+1)
		}
		variants = append(variants, l)
	}
	return variants
}

// chooseLayouts returns one layout for each group of senders with the same settings. A sender that needs none gets none.
func (t *table) chooseLayouts(o Options) (layouts []draftLayout) {
	var earlier []draftLayout
	representatives := t.listRepresentatives()
	for _, s := range t.senders {
		variants := t.listVariants(s, o)
		for i, l := range variants {
			l.Name = toIdentifier(s.name, "sender")
			if i < len(variants)-1 {
				l.Name += "_earlier"
				others := t.listInputsExcept(l.inputs)
				l.Files = listDistinct(mapSlice(l.inputs, func(in *input) string { return in.buildExactPattern(others) }))
				l.reasons["files"] = "these differ from the sender's newest file"
				earlier = append(earlier, l)
				continue
			}
			l.Files = s.listPatterns(representatives)
			index := slices.IndexFunc(layouts, func(other draftLayout) bool { return other.getSignature() == l.getSignature() })
			if index < 0 {
				layouts = append(layouts, l)
			} else {
				const suffix = "_and_others"
				layouts[index].Name, layouts[index].Files = strings.TrimSuffix(layouts[index].Name, suffix)+suffix, append(layouts[index].Files, l.Files...)
			}
		}
	}
	// One sender's date order or decimal mark is no evidence for a sender that comes later.
	if l := &layouts[0]; len(layouts) == 1 && (len(t.inputs[0].spans) == 0 || l.DateOrder == o.DateOrder && l.Decimal == o.Decimal) {
		l.Name, l.Files = pipeline.DefaultLayout, nil
	}
	// Of the layouts that fit a file equally well, a run takes the first.
	layouts = slices.Concat(earlier, slices.DeleteFunc(layouts, draftLayout.isEmpty))
	names := namespace{}
	for i := range layouts {
		layouts[i].Name = names.claim(layouts[i].Name)
	}
	return layouts
}

func (t *table) listInputsExcept(excluded []*input) []*input {
	return slices.DeleteFunc(slices.Clone(t.inputs), func(in *input) bool {
		return slices.ContainsFunc(excluded, func(other *input) bool { return other.Location() == in.Location() })
	})
}

// listRepresentatives returns one of each sender's inputs whose paths differ only in dates and numbers.
func (t *table) listRepresentatives() (inputs []*input) {
	seen := map[string]bool{}
	for _, in := range t.inputs {
		if pattern := in.buildPattern(in.formatSpanValue); !seen[pattern] {
			inputs, seen[pattern] = append(inputs, in), true
		}
	}
	return inputs
}

// listPatterns returns the widest patterns that select the sender's files, and none of the other inputs.
func (s *sender) listPatterns(inputs []*input) []string {
	others := slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return in.sender == s })
	for _, build := range []func(*input) string{
		func(in *input) string {
			return strings.Join(append(in.buildDirectoryPatterns(in.formatSpanValue), "*"), "/")
		},
		func(in *input) string { return in.buildPattern(in.formatSpanValue) },
	} {
		if patterns := listDistinct(mapSlice(s.inputs, build)); !selectsAny(patterns, others) && !slices.Contains(patterns, "*") {
			return patterns
		}
	}
	return listDistinct(mapSlice(s.inputs, func(in *input) string { return in.buildExactPattern(others) }))
}
