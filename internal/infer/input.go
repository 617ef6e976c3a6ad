package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/waybill-etl/waybill/internal/load/nondata"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/pipeline"
)

// input is a file, one sheet of a workbook, or one of several lists of records in a document.
type input struct {
	origin.Object
	path inputPath
	// index is its position among all inputs.
	index             int
	sheet, recordPath string
	// sheetGroup differs between the inputs that cannot be one table: it is allSheets, a sheet's name, a record path, or "".
	sheetGroup     string
	hasOtherSheets bool
	// failure is why it cannot be read, and isHeld says that a table's patterns select it nevertheless.
	failure error
	isHeld  bool

	reading

	// These are set once it has a table.
	fieldOf map[*column]*field
	spans   []span
	values  map[*column]string
	sender  *sender
}

// reading is how an input is read, and what that shows.
type reading struct {
	// layout has the settings that locate its rows, and reasons a comment for each, by its YAML key.
	layout  pipeline.Layout
	reasons map[string]string
	// encoding is unset if any would do.
	encoding textEncoding
	shape    source.Shape
	parts    []source.Part
	fields   []*field
	// unreadable has, by index, the error of each column that cannot be read.
	unreadable map[int]error
	// isNumeric marks the columns whose first rows are mostly numbers.
	isNumeric []bool
	// nonDataLines has the repeated headers, totals and footnotes, and report describes them.
	nonDataLines map[int64]bool
	report       nondata.Report
	// lastMalformed is the text of the last row, if that is malformed. hasEscapedQuote says that a malformed row has \".
	lastMalformed   string
	hasEscapedQuote bool
	// rowCount leaves out the malformed rows.
	rowCount, malformedCount int64
}

// field is a column of one input.
type field struct {
	index int
	// header is "" if it has none. key is equal for the spellings of one header, and unique in the input.
	header, key string
	// isNumbered says that only its position identifies it.
	isNumbered bool
	profile
}

// allSheets is the sheetGroup of the sheets of a workbook that all have the same headers. No sheet has this name.
const allSheets = "*"

// readInputs reads each object whole. The inputs that cannot be read have a failure.
func readInputs(ctx context.Context, objects []origin.Object, o Options) ([]*input, error) {
	root, byObject := findCommonRoot(objects), make([][]*input, len(objects))
	err := parallel.Each(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		byObject[i], err = readObject(ctx, input{Object: objects[i], path: parsePath(objects[i], root)}, o)
		return err
	})
	if err != nil {
		return nil, err
	}
	inputs := slices.Concat(byObject...)
	combined, byLocation := map[string]bool{}, map[string][]*input{}
	for i, in := range inputs {
		byLocation[in.Location()] = append(byLocation[in.Location()], in)
		if in.index = i; in.sheetGroup == allSheets {
			combined[in.path.getSubject()+in.getHeaderSignature()] = true
		}
	}
	for _, in := range inputs {
		if in.sheet != "" && len(byLocation[in.Location()]) == 1 && combined[in.path.getSubject()+in.getHeaderSignature()] {
			in.sheetGroup = allSheets
		}
	}
	return inputs, nil
}

// readObject returns a copy of template for each sheet with content.
func readObject(ctx context.Context, template input, o Options) (inputs []*input, err error) {
	var sheets []string
	err = origin.WithInput(ctx, registry.Origin{}, template.Object, func(content source.Input) error {
		if sheets, err = formats.ListSheets(ctx, content); err != nil && !isInputError(err) {
			return err
		}
		if len(sheets) == 0 {
			sheets = []string{""}
		}
		for i, sheet := range sheets {
			in := template
			in.sheet, in.hasOtherSheets, in.values = sheet, len(sheets) > 1, map[*column]string{}
			if in.failure = in.readWithAnyEncoding(ctx, content, o); in.failure != nil && !isInputError(in.failure) {
				return in.failure
			}
			switch invalid, _ := errors.AsType[*source.Error](in.failure); {
			case invalid != nil && invalid.RecordPaths != nil:
				inputs, err = readRecordLists(ctx, content, in, invalid.RecordPaths, o)
				return err
			case invalid == nil || !invalid.Empty || i == len(sheets)-1 && inputs == nil:
				inputs = append(inputs, &in)
			}
		}
		return nil
	})
	if isInputError(err) {
		template.failure = err
		return []*input{&template}, nil
	}
	groupSheets(inputs)
	return inputs, template.wrapError(err)
}

// readRecordLists returns a copy of template for each list of records in a document.
func readRecordLists(ctx context.Context, content source.Input, template input, paths []string, o Options) (inputs []*input, err error) {
	// A document with more lists is a map of records, or not a data file.
	const maxRecordLists = 16
	if len(paths) > maxRecordLists {
		return []*input{&template}, nil
	}
	for _, path := range paths {
		in := template
		in.recordPath, in.sheetGroup, in.values = path, path, map[*column]string{}
		if in.failure = in.readWithAnyEncoding(ctx, content, o); in.failure != nil && !isInputError(in.failure) {
			return nil, in.failure
		}
		inputs = append(inputs, &in)
	}
	return inputs, nil
}

// isInputError reports whether a file is to blame for err, so that the draft goes on without it.
func isInputError(err error) bool {
	_, isInvalid := errors.AsType[*source.Error](err)
	return isInvalid || errors.Is(err, fs.ErrPermission) || errors.Is(err, origin.ErrChanged)
}

// groupSheets sets the sheetGroup of a workbook's sheets. A header selects a sheet only if no other sheet has it too.
func groupSheets(sheets []*input) {
	counts := map[string]int{}
	for _, in := range sheets {
		counts[in.getHeaderSignature()]++
	}
	for _, in := range sheets {
		isUniform := counts[in.getHeaderSignature()] == len(sheets) && len(sheets) > 1 && in.getHeaderSignature() != "" &&
			!slices.ContainsFunc(sheets, func(other *input) bool { return !hasSameStructure(in, other) })
		switch {
		case !in.hasOtherSheets:
		case isUniform:
			in.sheetGroup = allSheets
		case counts[in.getHeaderSignature()] > 1, in.layout.HeaderRows != nil, in.layout.HeaderLine > 0:
			in.sheetGroup = in.sheet
		}
	}
}

// hasSameStructure reports whether one layout reads both inputs.
func hasSameStructure(a, b *input) bool {
	return a.layout.HeaderLine == b.layout.HeaderLine && a.layout.CountHeaderRows() == b.layout.CountHeaderRows()
}

func (in *input) getHeaderSignature() string {
	keys := mapSlice(in.fields, func(f *field) string { return f.key })
	slices.Sort(keys)
	return strings.Join(keys, "\x00")
}

// setFields takes the profile of each column. One without a header counts only if it has values.
func (in *input) setFields(profiles []profile) {
	occurrences := map[string]int{}
	for i, header := range in.shape.Header {
		f := &field{index: i, header: header, profile: profiles[i]}
		if in.layout.CountHeaderRows() == 0 || row.Loose(header) == "" {
			f.header = ""
		}
		_, looksLikeNumber := pipeline.ParseColumnNumber(f.header)
		isRepeated := slices.Index(in.shape.Header, header) < i || slices.Contains(in.shape.Header[i+1:], header)
		f.isNumbered = f.header == "" || looksLikeNumber || isRepeated
		f.key = cmp.Or(row.Loose(f.header)+listUnitSigns(f.header), "#"+strconv.Itoa(i+1))
		if occurrences[f.key]++; occurrences[f.key] > 1 {
			f.key += "\n" + strconv.Itoa(occurrences[f.key])
		}
		if in.unreadable[i] == nil && (f.header != "" || f.filledCount > 0) {
			in.fields = append(in.fields, f)
		}
	}
}

// listUnitSigns returns the percent and currency signs in a header.
func listUnitSigns(header string) string {
	return strings.Map(func(r rune) rune {
		if r == '%' || unicode.Is(unicode.Sc, r) {
			return r
		}
		return -1
	}, header)
}

func (in *input) describe() string {
	if in.hasOtherSheets {
		return in.path.relative + " (sheet " + quote(in.sheet) + ")"
	}
	return in.path.relative
}

func (in *input) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", in.Location(), err)
}
