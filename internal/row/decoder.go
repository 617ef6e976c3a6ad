package row

import (
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/pipeline"
)

// Decoder turns the records of one layout into rows. It is for one goroutine,
// and can go from file to file.
type Decoder struct {
	// Each of these lists fields in the table's order. written has them all.
	written, inputs, templates []*field
	// checked have a rule, watched can give evidence, and key are the key.
	checked, watched, key []*field
	byName                map[string]*field
	skips                 []skip

	// row holds the fields of the last record: the inputs, then the templates.
	row []byte
	// failed says that some field of the last record has a problem.
	failed bool
	// spelt holds the texts made while a rule is checked.
	spelt []byte
	other rule.Row
}

// field is a written column, and its value in the last record.
type field struct {
	// text is the trimmed cell. It shares memory with the record.
	text string
	// start and end bound the value's bytes in Decoder.row, after their length.
	// They are equal for a blank and for a value that could not be read.
	start, end int
	// problem is a clause about the value.
	problem  string
	required bool

	parser   *cell.Parser
	nulls    []string
	rewriter *rewriter
	rules    *rule.Checker
	passed   *memo
	seen     Seen

	// A template is texts[0], parts[0], texts[1] and so on.
	parts []*field
	texts []string
	built []byte

	column pipeline.Column
}

// skip filters a row by one field.
type skip struct {
	field *field
	// texts are the values as the definition spells them, and values their bytes.
	texts, values []string
}

// NewDecoder prepares to decode the records of t that come in the named layout.
func NewDecoder(t *pipeline.Table, layout string, s Settings) (*Decoder, error) {
	l, ok := findLayout(t, layout)
	if !ok {
		return nil, fmt.Errorf("table %s has no layout %q", t.Name, layout)
	}
	d := &Decoder{byName: map[string]*field{}}
	d.other = func(column string) string { return d.forRules(d.byName[column]) }
	required, types := requiredColumns(t), map[string]string{}
	for _, column := range t.Written() {
		types[column.Name] = string(column.Type)
	}
	for _, column := range t.Written() {
		f, err := newField(l.OverrideColumn(column), l, types)
		if err != nil {
			return nil, fmt.Errorf("column %s of table %s: %w", column.Name, t.Name, err)
		}
		f.required = required[column.Name]
		f.nulls = markers(slices.Concat(t.Nulls, column.Nulls))
		f.parser.Reverse = s.reading(column, l).reversed()
		d.add(f, slices.Contains(t.Key, column.Name))
	}
	if err := d.link(t); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return d, nil
}

// OwnNames names the layout of a file that no declared layout is for. It goes by the columns' own names.
const OwnNames = "(column names)"

// GetLayout returns the layout of that name, which declares nothing if t has none.
func GetLayout(t *pipeline.Table, name string) pipeline.Layout {
	layout, _ := findLayout(t, name)
	return layout
}

func findLayout(t *pipeline.Table, name string) (pipeline.Layout, bool) {
	for _, layout := range layoutsOf(t) {
		if layout.Name == name {
			return layout, true
		}
	}
	return pipeline.Layout{Name: name}, name == OwnNames
}

func newField(column pipeline.Column, layout pipeline.Layout, types map[string]string) (*field, error) {
	parser, err := cell.NewParser(column, layout)
	if err != nil {
		return nil, err
	}
	rules, err := rule.Compile(column.Validate, string(column.Type), types)
	if err != nil {
		return nil, err
	}
	parser.SuggestsLanguage = true
	f := &field{column: column, parser: parser, rewriter: newRewriter(column)}
	if !rules.Trivial() {
		f.rules = rules
		if !rules.CrossField() {
			f.passed = new(memo)
		}
	}
	return f, nil
}

// markers puts values from a definition into the form in which cells meet them.
func markers(values []string) []string {
	var forms []string
	for _, value := range values {
		forms = append(forms, norm.NFC.String(cell.Trim(value)), norm.NFD.String(cell.Trim(value)))
	}
	return slices.Compact(forms)
}

func (d *Decoder) add(f *field, inKey bool) {
	d.byName[f.column.Name] = f
	d.written = append(d.written, f)
	if f.column.Template != "" {
		d.templates = append(d.templates, f)
	} else {
		d.inputs = append(d.inputs, f)
	}
	if f.required || f.rules != nil {
		d.checked = append(d.checked, f)
	}
	if topicOf(f.column) != nil {
		d.watched = append(d.watched, f)
	}
	if inKey {
		d.key = append(d.key, f)
	}
}

// link resolves the column names in templates and skips.
func (d *Decoder) link(t *pipeline.Table) error {
	for _, f := range d.templates {
		var names []string
		names, f.texts = splitTemplate(f.column.Template)
		for _, name := range names {
			part := d.byName[name]
			if !slices.Contains(d.inputs, part) {
				return fmt.Errorf("the template of %s names %s, which is not a column that is read", f.column.Name, name)
			}
			f.parts = append(f.parts, part)
		}
	}
	for _, declared := range t.Skip {
		s := skip{field: d.byName[declared.Column], texts: markers(declared.Values)}
		if s.field == nil {
			return fmt.Errorf("skip names %s, which is not a column that is read", declared.Column)
		}
		if len(s.texts) == 0 {
			s.texts = []string{""}
		}
		for _, text := range s.texts {
			if text == "" {
				continue
			}
			if value, problem := s.field.parser.Append(nil, text, true); problem == "" && s.field.parser.Fit == cell.Neutral {
				s.values = append(s.values, string(value))
			}
		}
		d.skips = append(d.skips, s)
	}
	return nil
}
