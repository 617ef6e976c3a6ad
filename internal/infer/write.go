package infer

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/pipeline"
)

// maxListedFiles bounds the comments on files that cannot be read.
const maxListedFiles = 20

// formatDefinition writes the tables, and the inputs and unsupported files that none of them reads.
func formatDefinition(tables []*table, names namespace, failures []string, o Options) (string, error) {
	spec := pipeline.Spec{Name: suggestPipelineName(tables)}
	notes := comments{map[string][]string{}, map[string]string{}}
	for _, t := range tables {
		layouts := t.chooseLayouts(o)
		defined := t.define(layouts)
		if len(defined.References) > 0 {
			defined.Orphans = names.claim(t.name + "_orphans")
		}
		spec.Tables = append(spec.Tables, defined)
		t.addComments(notes, defined.Orphans, layouts)
	}
	notes.above["name"] = []string{
		"Each type fits every row that was read. Check what is marked as a guess.",
		"To load the files, save this as " + spec.Name + ".yaml and run", "  waybill run " + spec.Name + ".yaml PATH...",
	}
	notes.above["tables"] = failures
	if len(failures) > maxListedFiles {
		notes.above["tables"] = append(failures[:maxListedFiles], "Not read: "+formatCount(len(failures)-maxListedFiles, "more file"))
	}
	text, err := pipeline.YAML(spec)
	return notes.insert(text), err
}

func (t *table) define(layouts []draftLayout) pipeline.Table {
	defined := pipeline.Table{
		Name: t.name, Mode: t.mode, Key: listNames(t.key), CompleteFor: t.completeFor, Files: t.files, Exclude: t.exclude, Sheet: escapeSheet(t.sheetName),
		Layouts: mapSlice(layouts, func(l draftLayout) pipeline.Layout { return l.Layout }),
	}
	if t.sheet != nil {
		defined.Sheet = "{" + t.sheet.Name + "}"
	}
	for _, c := range t.columns {
		column := c.Column
		if c.first != nil && !c.first.isNumbered && c.first.header != c.Name {
			column.From = []string{c.first.header}
		}
		defined.Columns = append(defined.Columns, column)
	}
	if t.key == nil && t.hasDatedInput() {
		asOf := pipeline.Column{Name: pipeline.AsOf, Type: pipeline.Date}
		if slices.ContainsFunc(t.inputs, func(in *input) bool { return !in.getDate().Equal(in.getDate().Truncate(24 * time.Hour)) }) {
			asOf.Type = pipeline.Timestamp
		}
		defined.Columns = slices.Insert(defined.Columns, len(t.placeholders), asOf)
	}
	for _, in := range t.inputs {
		defined.AllowEmpty = defined.AllowEmpty || in.rowCount == 0
		if total := in.rowCount + in.malformedCount; defaultRejectedLimit.IsExceeded(in.malformedCount, total) {
			percent := math.Ceil(100 * float64(in.malformedCount) / float64(total))
			defined.Limits.Rejected = pipeline.Limit{Percent: max(defined.Limits.Rejected.Percent, percent), Rows: defaultRejectedLimit.Rows}
		}
	}
	if t.key != nil {
		defined.References = mapSlice(t.references, func(r reference) pipeline.Reference {
			return pipeline.Reference{Columns: listNames(r.columns), Table: r.parent.name}
		})
	}
	return defined
}

var defaultRejectedLimit = pipeline.Limit{Percent: 5, Rows: 10}

var escapeSheet = strings.NewReplacer("{", `\{`, "}", `\}`).Replace

func (t *table) addComments(notes comments, orphans string, layouts []draftLayout) {
	path := "tables/" + t.name
	notes.addAbove(path, "%s in %s", formatCount(t.rowCount, "row"), t.describeInputs())
	var malformedCount int64
	for _, in := range t.inputs {
		malformedCount += in.malformedCount
	}
	if index := slices.IndexFunc(t.inputs, func(in *input) bool { return in.report.FindingCount > 0 }); index >= 0 {
		in := t.inputs[index]
		finding := in.report.Findings[0]
		notes.addAbove(path, "Not data, and filtered by a run: lines such as the %s %s.", finding.Role, example{finding.Text, in, finding.Line})
	}
	if index := slices.IndexFunc(t.inputs, func(in *input) bool { return in.report.Doubt != "" }); index >= 0 {
		notes.addAbove(path, "A run may hold %s: %s, accept the file.", t.inputs[index].describe(), t.inputs[index].report.Doubt)
	}
	if len(t.columns) == len(t.placeholders)+1 && strings.Contains(t.columns[len(t.placeholders)].findFirstExample().text, "  ") {
		notes.addAbove(path, "If the text has fixed-width columns, declare them, and give a layout their positions, as in {part: 1-5}.")
	}
	for _, index := range slices.Sorted(maps.Keys(t.inputs[0].unreadable)) {
		notes.addAbove(path, "Left out: %v", t.inputs[0].unreadable[index])
	}
	if malformedCount > 0 {
		notes.addAbove(path, "Malformed, and bound to be rejected: %s more.", formatCount(malformedCount, "row"))
	}
	switch {
	case t.key != nil:
	case t.refusedKey != nil:
		notes.addAbove(path, "No key: [%s] is unique in each file, but as a key it would let a later file overwrite earlier rows.", strings.Join(listNames(t.refusedKey), ", "))
	case t.nearKey != nil:
		notes.addAbove(path, "No key: [%s] comes close, but some rows repeat or lack it. As a key, it would keep the last row of each.", strings.Join(listNames(t.nearKey), ", "))
	default:
		notes.addAbove(path, "No key was found.")
	}
	notes.beside[path+"/mode"], notes.beside[path+"/key"], notes.beside[path+"/complete_for"] = t.modeComment, t.keyComment, t.completeForComment
	notes.beside[path+"/limits"] = "raised, since a file has this many malformed rows"
	notes.beside[path+"/allow_empty"] = "a guess: a file with only its header means no changes"
	notes.beside[path+"/exclude"] = "another table's files, or ones that cannot be read"
	notes.beside[path+"/columns/"+pipeline.AsOf] = "the date in the file's path"
	for _, r := range t.references {
		columns := strings.Join(listNames(r.columns), ",")
		notes.beside[path+"/references/"+columns] = fmt.Sprintf("a guess: %d of %s checked have their parent", r.foundCount, formatCount(r.filledCount, "row"))
		if t.key == nil {
			notes.addAbove(path, "Given a key, it could have references: {%s: %s}", columns, r.parent.name)
		}
	}
	notes.addAbove(path+"/references", "A row whose parent is unknown waits in %s until the parent comes.", orphans)
	for _, c := range t.columns {
		notes.beside[path+"/columns/"+c.Name] = t.describeColumn(c)
	}
	for _, l := range layouts {
		for key, reason := range l.reasons {
			notes.beside[path+"/layouts/"+l.Name+"/"+key] = reason
		}
	}
}

func (t *table) describeInputs() string {
	first := t.inputs[0].describe()
	if t.sheet != nil && len(t.inputs) > 1 {
		return first + " and " + formatCount(len(t.inputs)-1, "more sheet")
	} else if len(t.inputs) > 1 {
		return first + " and " + formatCount(len(t.inputs)-1, "more file")
	}
	return first
}

func (t *table) describeColumn(c *column) string {
	var remarks []string
	switch first := c.findFirstExample(); {
	case c.first == nil:
		return c.remark + ", such as " + quote(t.inputs[0].values[c])
	case c.filledCount == 0:
		return "always blank"
	case c.remark != "":
		remarks = append(remarks, c.remark)
	case first.input != nil:
		remarks = append(remarks, quote(first.text))
	}
	if blankCount := t.rowCount - c.filledCount; blankCount > 0 {
		remarks = append(remarks, fmt.Sprintf("%d blank", blankCount))
	}
	return strings.Join(remarks, "; ")
}
