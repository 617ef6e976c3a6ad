package pipeline

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/suggest"
)

// Parse reads a YAML definition and builds it. file names the text in messages.
// A definition may extend one of builtins, or another file, which is looked for
// from the folder of file. The error is a Problems, in the order of the text.
func Parse(file string, text []byte, builtins []Spec) (Spec, error) {
	return parse(file, text, builtins, nil)
}

// parse is told the files that extend this one, so that it can refuse a circle.
func parse(file string, text []byte, builtins []Spec, extending []os.FileInfo) (Spec, error) {
	doc := newDocument(file)
	root := doc.read(text)
	if root == nil {
		return Spec{}, doc.problems
	}
	var spec Spec
	entries := doc.entries("", root)
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key == extendsKey }); i >= 0 {
		var err error
		if spec, err = doc.base(entries[i], builtins, extending); err != nil {
			return Spec{}, err
		}
		spec.dropDefaults()
		entries = slices.Delete(entries, i, i+1)
	}
	inherited := Spec{Tables: slices.Clone(spec.Tables)}
	doc.decodeFields("", entries, reflect.ValueOf(&spec).Elem())
	if doc.valueCount > maxDecodedValues {
		return Spec{}, Problems{{File: file, Line: 1, Column: 1, Message: "the definition has too many values once its aliases are expanded"}}
	}
	doc.resetInheritedModes(&inherited, &spec)

	built, err := Build(spec)
	found, _ := errors.AsType[Problems](err)
	for _, problem := range found {
		doc.locate(problem)
	}
	if len(doc.problems) == 0 {
		return built, nil
	}
	slices.SortStableFunc(doc.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return Spec{}, doc.problems
}

// resetInheritedModes gives the default mode to a table that gains its key in
// this document, so that it does not inherit a mode that was chosen for lack of one.
func (d *document) resetInheritedModes(inherited, spec *Spec) {
	for _, before := range inherited.Tables {
		table, found := spec.Table(before.Name)
		if found && len(before.Key) == 0 && len(table.Key) > 0 && d.places[tablePath(table.Name).to("mode")] == nil {
			table.Mode = ""
		}
	}
}

// base builds the definition that extends names.
func (d *document) base(extends entry, builtins []Spec, extending []os.FileInfo) (Spec, error) {
	name, ok := d.text(extendsKey, extends.value)
	if !ok {
		return Spec{}, d.problems
	}
	refuse := func(format string, args ...any) (Spec, error) {
		d.refuse(extendsKey, extends.value, format, args...)
		return Spec{}, d.problems
	}
	names := each(builtins, func(s Spec) string { return s.Name })
	if i := slices.Index(names, name); i >= 0 {
		return Build(builtins[i])
	}
	if !strings.HasSuffix(name, ".yaml") && !strings.HasSuffix(name, ".yml") {
		return refuse("%q is neither a .yaml file nor a built-in pipeline%s", name, suggest.FormatChoices(name, names))
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(d.file), name)
	}
	info, err := os.Stat(name)
	if err != nil {
		return refuse("cannot read %s: %v", name, errors.Unwrap(err))
	}
	if slices.ContainsFunc(extending, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		return refuse("%s extends itself", name)
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return refuse("cannot read %s: %v", name, errors.Unwrap(err))
	}
	return parse(name, text, builtins, append(extending, info))
}
