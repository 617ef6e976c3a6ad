package infer

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/pipeline"
)

// partBytes is the work that one core takes at a time.
const partBytes = 8 << 20

type part struct {
	source.Part
	input *input
}

func listParts(inputs []*input) (parts []part) {
	for _, in := range inputs {
		for _, p := range in.parts {
			parts = append(parts, part{p, in})
		}
	}
	return parts
}

// readRows yields the records that a run would take as data.
func (p part) readRows(ctx context.Context, columns []source.ProjectedColumn, yield func(*source.Record) error) error {
	in := p.input
	return in.wrapError(origin.WithInput(ctx, registry.Origin{}, in.Object, func(content source.Input) error {
		return formats.Read(ctx, content, in.shape, p.Part, source.Selection{Columns: columns, IncludesNonData: true}, func(record *source.Record) error {
			if record.IsComment || in.nonDataLines[record.Line] {
				return nil
			}
			return yield(record)
		})
	}))
}

// viewText returns a cell, trimmed, without copying it. Whatever outlives the record is cloned.
func viewText(c source.Cell) string {
	return cell.Trim(unsafe.String(unsafe.SliceData(c.Text), len(c.Text)))
}

// read finds the input's structure and profiles every cell. It reads again with each setting that malformed rows suggest.
func (in *input) read(ctx context.Context, content source.Input, encoding textEncoding) error {
	readWith := func(layout pipeline.Layout, reasons map[string]string) error {
		in.reading = reading{encoding: encoding, layout: layout, reasons: reasons, nonDataLines: map[int64]bool{}}
		if err := in.findStructure(ctx, content); err != nil {
			return err
		}
		err := in.profileCells(ctx, content)
		if isInputError(err) && !in.shape.IsGrid && !in.shape.HasOptionalKeys && in.findUnreadableColumns(ctx, content) {
			return in.profileCells(ctx, content)
		}
		return err
	}
	err := readWith(pipeline.Layout{}, map[string]string{})
	if plain := in.reading; err == nil && in.hasEscapedQuote {
		escapedErr := readWith(pipeline.Layout{EscapeChar: `\`}, map[string]string{"escape_char": "a guess: fewer rows are malformed with it"})
		if escapedErr != nil || in.malformedCount >= plain.malformedCount {
			in.reading = plain
		}
	}
	if trailer := in.guessTrailer(); err == nil && trailer != "" {
		in.reasons["trailer"] = "a guess: the last line has the number of rows"
		err = readWith(pipeline.Layout{EscapeChar: in.layout.EscapeChar, Trailer: trailer}, in.reasons)
	}
	if total := in.rowCount + in.malformedCount; err == nil && (in.rowCount == 0 && total > 0 || maxMalformed.IsExceeded(in.malformedCount, total)) {
		return source.Errorf("%d of its %s are malformed, so it is not taken for a table", in.malformedCount, formatCount(total, "row"))
	}
	return err
}

var maxMalformed = pipeline.Limit{Percent: 25, Rows: 10}

// guessTrailer returns a pattern for a last line that is not a row and states their number, or "".
func (in *input) guessTrailer() string {
	rowCount, isFound := strconv.FormatInt(in.rowCount+in.malformedCount-1, 10), false
	trailer := numberRun.ReplaceAllStringFunc(in.lastMalformed, func(number string) string {
		if isFound || strings.TrimLeft(number, "0") != rowCount {
			return "*"
		}
		isFound = true
		return "{rows}"
	})
	if !isFound || !trailerWord.MatchString(trailer) || strings.ContainsAny(in.lastMalformed, "{}\r\n") {
		return ""
	}
	return trailer
}

var trailerWord = regexp.MustCompile(`(?i)^\W*(?:t|trl|trailer|footer|end|eof|count|rows|records)\b`)

// partProfile is what one part shows.
type partProfile struct {
	columns                  []profile
	rowCount, malformedCount int64
	hasUTF8, hasEscapedQuote bool
	lastMalformed            string
}

func (p *partProfile) add(c *classifier, in *input, record *source.Record) {
	if p.lastMalformed = ""; record.Malformed != "" {
		p.malformedCount, p.lastMalformed = p.malformedCount+1, string(record.Text())
		p.hasEscapedQuote = p.hasEscapedQuote || strings.Contains(p.lastMalformed, `\"`)
		return
	}
	p.rowCount, p.hasUTF8 = p.rowCount+1, p.hasUTF8 || utf8.RuneCount(record.Text()) < len(record.Text())
	for i, value := range record.Cells {
		if text := viewText(value); text != "" {
			p.columns[i].add(c, example{text, in, record.Line}, value.Typed)
		}
	}
}

func (in *input) profileCells(ctx context.Context, content source.Input) (err error) {
	// A zip member stays one part, because each part would decompress all of it again.
	if in.parts = []source.Part{in.shape.Body}; in.Member == "" {
		if in.parts, err = formats.Split(ctx, content, in.shape, partBytes); err != nil {
			return err
		}
	}
	profiles, filtered := make([]partProfile, len(in.parts)), make([]filterResult, len(in.parts))
	err = parallel.Each(ctx, len(in.parts), func(ctx context.Context, i int) (err error) {
		classifier := newClassifier()
		profiles[i].columns = make([]profile, len(in.shape.Header))
		filtered[i], err = in.readData(ctx, content, in.parts[i], func(record *source.Record) { profiles[i].add(classifier, in, record) })
		return err
	})
	if err != nil {
		return err
	}
	columns := make([]profile, len(in.shape.Header))
	hasUTF8 := slices.ContainsFunc(in.shape.Header, func(name string) bool { return utf8.RuneCountInString(name) < len(name) })
	for i, p := range profiles {
		in.rowCount, in.malformedCount, in.lastMalformed = in.rowCount+p.rowCount, in.malformedCount+p.malformedCount, p.lastMalformed
		hasUTF8, in.hasEscapedQuote = hasUTF8 || p.hasUTF8, in.hasEscapedQuote || p.hasEscapedQuote
		for index := range columns {
			columns[index].merge(&p.columns[index])
		}
		in.report.Merge(filtered[i].report)
		for _, line := range filtered[i].lines {
			in.nonDataLines[line] = true
		}
	}
	if hasUTF8 && in.encoding.label == "" && in.shape.Encoding == utf8Label {
		in.encoding.label = utf8Label
	}
	if in.setFields(columns); len(in.fields) == 0 {
		return source.NewEmptyError()
	}
	return nil
}
