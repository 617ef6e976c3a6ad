// Package jsonl reads JSON Lines: one JSON object on each line.
package jsonl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// Format is the source.Format of JSON Lines.
type Format struct{}

// inspectPartBytes is the size of the parts that Inspect scans in parallel.
const inspectPartBytes = 16 << 20

// Inspect implements source.Format. It reads the whole file, because a key may first appear on its last line.
func (f Format) Inspect(ctx context.Context, input source.Input, options source.Options, score func([]string) int) (source.Shape, error) {
	w, err := text.OpenStart(ctx, input, options.Encoding)
	if err != nil {
		return source.Shape{}, err
	}
	shape := source.Shape{Encoding: w.Encoding, Body: w.RemainingPart()}
	w.Release()
	parts, err := f.Split(ctx, input, shape, inspectPartBytes)
	if err != nil {
		return source.Shape{}, err
	}
	scans := make([]keyScan, len(parts))
	err = parallel.Each(ctx, len(parts), func(ctx context.Context, i int) error {
		scans[i] = findKeys(ctx, input, shape, parts[i])
		return nil
	})
	hasContent := false
	for _, scan := range scans {
		for _, key := range scan.keys {
			if len(shape.Header) <= source.MaxColumns && !slices.Contains(shape.Header, key) {
				shape.Header = append(shape.Header, key)
			}
		}
		hasContent, err = hasContent || scan.hasContent, cmp.Or(err, scan.err)
	}
	switch {
	case err != nil:
		return source.Shape{}, err
	case !hasContent:
		return source.Shape{}, source.NewEmptyError()
	case len(shape.Header) == 0:
		return source.Shape{}, source.Errorf("no line is a JSON object with a key; write one whole object on each line")
	}
	shape.HasOptionalKeys = true
	shape.Header = addNestedPaths(shape.Header, scans, score)
	return shape, nil
}

// addNestedPaths extends header by the paths of nested values if a column is mapped to one.
func addNestedPaths(header []string, scans []keyScan, score func([]string) int) []string {
	extended, seen := slices.Clone(header), map[string]bool{}
	for _, key := range header {
		seen[key] = true
	}
	for _, scan := range scans {
		for _, path := range scan.nestedPaths {
			if !seen[path] {
				extended, seen[path] = append(extended, path), true
			}
		}
	}
	if len(extended) > len(header) && score(extended) > score(header) {
		return extended
	}
	return header
}

// keyScan holds the keys of one part, in order of first appearance.
type keyScan struct {
	keys, nestedPaths []string
	// hasContent means that some line is not blank.
	hasContent bool
	err        error
}

func findKeys(ctx context.Context, input source.Input, shape source.Shape, part source.Part) keyScan {
	w, err := text.OpenPart(ctx, input, shape, part)
	if err != nil {
		return keyScan{err: err}
	}
	defer w.Release()
	parser, hasContent := newObjectParser(nil), false
	nested := pathCollector{seen: map[string]bool{}}
	for err == nil && len(parser.keys) <= source.MaxColumns {
		var line []byte
		if line, err = w.ReadLine(); !text.IsBlank(line) {
			hasContent = true
			parser.collectKeys(line)
			nested.collectPaths(parser, parser.members, 0)
		}
	}
	return keyScan{parser.keys, nested.paths, hasContent, source.IgnoreEOF(err)}
}

// Split implements source.Format.
func (Format) Split(ctx context.Context, input source.Input, shape source.Shape, partBytes int64) ([]source.Part, error) {
	return text.SplitLines(ctx, input, shape, partBytes)
}

// Read implements source.Format.
func (Format) Read(ctx context.Context, input source.Input, shape source.Shape, part source.Part, selection source.Selection, yield func(*source.Record) error) error {
	w, err := text.OpenPart(ctx, input, shape, part)
	if err != nil {
		return err
	}
	defer w.Release()
	parser := newObjectParser(shape.Header)
	var pathIndexes []int
	for _, column := range selection.Columns {
		if column.Index >= 0 && strings.Contains(shape.Header[column.Index], ".") {
			pathIndexes = append(pathIndexes, column.Index)
		}
	}
	record := source.Record{Cells: make([]source.Cell, len(selection.Columns))}
	for {
		record.Line = w.Line
		line, err := w.ReadLine()
		if err != nil {
			return source.IgnoreEOF(err)
		}
		if text.IsBlank(line) || selection.Skip != nil && selection.Skip(line, record.Line) {
			continue
		}
		record.SetRaw(line)
		if record.Malformed = parser.parseLine(line); record.Malformed == invalidJSON && w.EndedWithoutLineBreak() {
			return source.NewTruncatedError(record.Line)
		}
		for _, index := range pathIndexes {
			if record.Malformed == "" && !parser.resolveNested(index) {
				record.Malformed = fmt.Sprintf("the key %q is given twice", shape.Header[index])
			}
		}
		for i, column := range selection.Columns {
			record.Cells[i] = source.Cell{}
			if column.Index >= 0 && !parser.fillCell(column.Index, &record.Cells[i]) {
				record.Malformed = fmt.Sprintf("the value of %q has half of a surrogate pair, which is not text", shape.Header[column.Index])
			}
		}
		if err := yield(&record); err != nil {
			return err
		}
	}
}
