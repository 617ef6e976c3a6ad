package row

import (
	"errors"
	"fmt"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// ErrAmbiguous is in the error for a value that no declared convention settles.
var ErrAmbiguous = errors.New("can be read in two ways")

// Conventional reports whether a column's values depend on a date order or a decimal mark.
func Conventional(column pipeline.Column) bool { return topicOf(column) != nil }

// Canonical reads one value by itself, and spells it as Decoder.Text would.
func Canonical(t *pipeline.Table, layout string, column pipeline.Column, s Settings, c source.Cell) (string, error) {
	l, _ := findLayout(t, layout) // an unknown one declares nothing
	column = l.OverrideColumn(column)
	parser, err := cell.NewParser(column, l)
	text := cell.Trim(string(c.Text))
	if rewriter := newRewriter(column); rewriter != nil {
		text, c.Typed = rewriter.rewrite(text, c.Typed)
	}
	if err != nil || text == "" {
		return "", err
	}
	parser.Reverse = s.reading(column, l).reversed()
	value, problem := parser.Append(nil, text, c.Typed)
	if problem != "" {
		return "", errors.New(string(problem))
	}
	if topic := topicOf(column); parser.Fit == cell.Ambiguous && s.declared(topic, l) == "" {
		return "", fmt.Errorf("%s is %q, which %w; pass %s %s or %s", column.Name, text, ErrAmbiguous, topic.flag, topic.usual, topic.reversed)
	}
	if parser.AssumesUTC && !c.Typed {
		return "", fmt.Errorf("%s is %q, which %w, as it names no time zone; add an offset such as +01:00, or set its layout's timezone", column.Name, text, ErrAmbiguous)
	}
	return string(cell.AppendText(nil, column.Type, value)), nil
}
