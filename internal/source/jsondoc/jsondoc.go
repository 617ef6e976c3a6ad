// Package jsondoc streams the values of a JSON document.
package jsondoc

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/document"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// Format is the source.Format of .json files.
var Format = document.Format{Walk: walk}

type walker struct {
	stream  text.Stream
	input   *recorder
	decoder *jsontext.Decoder
	visitor document.Visitor
	// requestCount is the number of open containers whose source is needed.
	requestCount int
	name, text   []byte
}

// walk accepts several top-level values, since JSON Lines is often named .json.
func walk(stream text.Stream, visitor document.Visitor) error {
	w := walker{stream: stream, input: &recorder{reader: stream, line: 1}, visitor: visitor}
	// Both are checked elsewhere, so that they reject one record and not the document.
	w.decoder = jsontext.NewDecoder(w.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for w.decoder.PeekKind() != 0 {
		if err := w.walkValue(document.Element{}); err != nil {
			return err
		}
	}
	if _, err := w.decoder.ReadToken(); err != io.EOF {
		return w.convertError(err)
	}
	return nil
}

func (w *walker) convertError(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case w.input.err != nil:
		return w.input.err
	case !isSyntax:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return source.NewCorruptError("JSON document", err)
	}
	return &source.Error{Line: w.input.findLine(syntax.ByteOffset), Reason: fmt.Sprintf("the file is not valid JSON (%v)", syntax.Err)}
}

// advance returns the line at offset, and releases the input before it unless a request needs that.
func (w *walker) advance(offset int64) int64 {
	if w.requestCount == 0 {
		w.input.keptOffset = offset
	}
	return w.input.findLine(offset)
}

func (w *walker) walkValue(element document.Element) error {
	if kind := w.decoder.PeekKind(); kind == '{' || kind == '[' {
		element.IsList = kind == '['
		return w.walkContainer(element)
	}
	value, err := w.decoder.ReadValue()
	if err != nil {
		return w.convertError(err)
	}
	element.Line = w.advance(w.decoder.InputOffset())
	if err := w.stream.Validate(value, element.Line); err != nil {
		return err
	}
	request, err := w.visitor.Enter(element)
	if err != nil {
		return err
	}
	content := document.Content{HasText: value[0] != 'n', Source: value}
	switch {
	case !request.Value || !content.HasText:
	case value[0] != '"':
		content.Value = source.Cell{Text: value, Typed: true}
	default:
		var isText bool
		if w.text, isText = appendUnquoted(w.text[:0], value); !isText {
			content.Malformed = "it has half of a surrogate pair, which is not text"
		}
		content.Value.Text = w.text
	}
	return w.visitor.Leave(content)
}

func (w *walker) walkContainer(element document.Element) error {
	if _, err := w.decoder.ReadToken(); err != nil {
		return w.convertError(err)
	}
	start := w.decoder.InputOffset() - 1
	if element.Line = w.advance(start); w.decoder.StackDepth() > document.MaxDepth {
		return document.NewTooDeepError(element.Line)
	}
	request, err := w.visitor.Enter(element)
	if err != nil {
		return err
	}
	isRequested := request.Source || request.Value
	if isRequested {
		w.requestCount++
	}
	if err := w.walkChildren(element.IsList); err != nil {
		return err
	}
	var content document.Content
	if end := w.decoder.InputOffset(); isRequested {
		w.requestCount--
		content.Source = w.input.getRange(start, end)
		content.Value = source.Cell{Text: content.Source, Typed: true}
	}
	return w.visitor.Leave(content)
}

// walkChildren reads to the end of the current array or object.
func (w *walker) walkChildren(isList bool) error {
	for kind := w.decoder.PeekKind(); kind != '}' && kind != ']'; kind = w.decoder.PeekKind() {
		child := document.Element{IsItem: isList}
		if !isList {
			name, err := w.decoder.ReadValue()
			if err != nil {
				return w.convertError(err)
			}
			if err := w.stream.Validate(name, w.input.line); err != nil {
				return err
			}
			w.name, _ = appendUnquoted(w.name[:0], name)
			child.Name = w.name
		}
		if err := w.walkValue(child); err != nil {
			return err
		}
	}
	if _, err := w.decoder.ReadToken(); err != nil {
		return w.convertError(err)
	}
	return nil
}

// appendUnquoted decodes a valid JSON string. isText is false if it has an unpaired surrogate.
func appendUnquoted(buffer, quoted []byte) (_ []byte, isText bool) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(buffer, quoted[1:len(quoted)-1]...), true
	}
	buffer, err := jsontext.AppendUnquote(buffer, quoted)
	return buffer, err == nil
}
