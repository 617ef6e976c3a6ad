// Package document is the base of the formats that hold a tree of named values: it finds
// the records, and flattens each to cells. Each format supplies a Walker.
package document

import (
	"context"
	"regexp"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// MaxDepth limits the nesting of a document.
const MaxDepth = 100

// Element is the start of an XML element or attribute, or of a JSON value.
type Element struct {
	// Name is valid only during the call that it is passed to.
	Name []byte
	Line int64
	// IsList marks a JSON array, and IsItem each value in it, which has no name.
	IsList, IsItem bool
	IsAttribute    bool
}

// Request says which fields of its Content a Walker must fill for an element. A
// Walker limits the elements with a request, and each token, to source.MaxRecordBytes.
type Request struct{ Source, Value bool }

// Content is what an element turned out to hold. It is valid only during the call that it is passed to.
type Content struct {
	// HasText means that the element itself has a value that is not blank, apart from those of its children.
	HasText bool
	// IsJoined means that Value joins the texts of several elements.
	IsJoined bool
	Source   []byte
	Value    source.Cell
	// Malformed is the reason why Value could not be decoded.
	Malformed string
}

// Visitor receives the elements of a document in order.
type Visitor interface {
	Enter(Element) (Request, error)
	Leave(Content) error
}

// Walker passes each element of stream to visitor, and returns visitor's first error.
type Walker func(stream text.Stream, visitor Visitor) error

// Format is the source.Format of one kind of document.
type Format struct {
	Walk Walker
	// EncodingDeclaration is as for text.NewStream.
	EncodingDeclaration *regexp.Regexp
	// RepeatsNames means that a list is written as siblings with one name, and that the root has a name.
	RepeatsNames bool
}

// NewTooDeepError returns the error for an element below MaxDepth.
func NewTooDeepError(line int64) error {
	return newLimitError(line, MaxDepth, "levels of nesting")
}

// Inspect implements source.Format. It reads the whole document, because a name may first appear in its last record.
func (f Format) Inspect(ctx context.Context, input source.Input, options source.Options, score func([]string) int) (source.Shape, error) {
	stream, err := text.OpenStream(ctx, input, options.Encoding, f.EncodingDeclaration)
	if err != nil {
		return source.Shape{}, err
	}
	outline := newOutline()
	if err := f.Walk(stream, outline); err != nil {
		return source.Shape{}, err
	}
	records, err := outline.selectRecords(options.RecordPath, f.RepeatsNames, score)
	if err != nil {
		return source.Shape{}, err
	}
	return source.Shape{Header: records.selectHeader(score), Encoding: stream.Encoding, HasOptionalKeys: true,
		RecordPath: records.path, NumbersRecords: records.sharesLine, Body: source.Part{Bytes: decompress.EstimateSize(input)}}, nil
}

// Split implements source.Format. A document is one part.
func (Format) Split(_ context.Context, _ source.Input, shape source.Shape, _ int64) ([]source.Part, error) {
	return []source.Part{shape.Body}, nil
}

// Read implements source.Format.
func (f Format) Read(ctx context.Context, input source.Input, shape source.Shape, _ source.Part, selection source.Selection, yield func(*source.Record) error) error {
	stream, err := text.OpenStream(ctx, input, shape.Encoding, f.EncodingDeclaration)
	if err != nil {
		return err
	}
	return f.Walk(stream, newRecordReader(shape, selection.Columns, f.RepeatsNames, yield))
}
