// Package xmldoc streams the elements of an XML document.
package xmldoc

import (
	"bytes"
	"errors"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/document"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/source/xmltoken"
)

// Format is the source.Format of .xml files.
var Format = document.Format{Walk: walk, EncodingDeclaration: xmltoken.EncodingDeclaration, RepeatsNames: true}

type walker struct {
	parser  *xmltoken.Parser
	visitor document.Visitor
	// These count the open elements whose source or value is requested.
	sourceRequests, valueRequests int
	// source and text accumulate from the start of the outermost of those.
	source, text []byte
	// textErrors counts the references and characters that could not be decoded, and textErr is the last.
	textErrors int
	textErr    error
	// filledCount counts the elements that have ended and had text of their own.
	filledCount int
	attribute   []byte
}

func walk(stream text.Stream, visitor document.Visitor) error {
	w := walker{parser: xmltoken.NewParser(stream), visitor: visitor}
	for {
		if err := w.readToken(); err != nil {
			return source.IgnoreEOF(err)
		}
		if w.parser.Kind <= xmltoken.EmptyTag {
			if err := w.walkElement(); err != nil {
				return err
			}
		}
	}
}

// readToken keeps the text that follows the current token if it is requested, and reads the next token.
func (w *walker) readToken() error {
	if w.sourceRequests > 0 {
		w.source = append(w.source, w.parser.Text()...)
	}
	if w.valueRequests > 0 {
		if text, err := w.parser.AppendText(w.text); err != nil {
			w.textErrors, w.textErr = w.textErrors+1, err
		} else {
			w.text = text
		}
	} else if w.sourceRequests == 0 {
		w.parser.ResetLimit()
	}
	err := w.parser.Next()
	if err == nil && w.sourceRequests > 0 {
		w.source = w.parser.AppendMarkup(w.source)
	}
	return err
}

// walkElement reads the element that the current token starts. Its value is all the text in it, that of its children included.
func (w *walker) walkElement() error {
	p := w.parser
	if p.Depth() > document.MaxDepth {
		return document.NewTooDeepError(p.Line)
	}
	request, err := w.visitor.Enter(document.Element{Name: p.Name, Line: p.Line})
	if err != nil {
		return err
	}
	if w.valueRequests == 0 {
		w.text = w.text[:0]
	}
	textStart, textErrors, filledCount := len(w.text), w.textErrors, w.filledCount
	if request.Source {
		w.source, w.sourceRequests = p.AppendMarkup(w.source[:0]), w.sourceRequests+1
	}
	if request.Value {
		w.valueRequests++
	}
	if err := w.walkAttributes(); err != nil {
		return err
	}
	var content document.Content
	if content.HasText, err = w.walkChildren(); err != nil {
		return err
	}
	if content.HasText {
		w.filledCount++
	}
	content.IsJoined = w.filledCount > filledCount+1
	if request.Source {
		content.Source, w.sourceRequests = w.source, w.sourceRequests-1
	}
	if request.Value {
		content.Value.Text, w.valueRequests = w.text[textStart:], w.valueRequests-1
		if w.textErrors > textErrors {
			content.Malformed = w.textErr.Error()
		}
	}
	return w.visitor.Leave(content)
}

// walkChildren reads to the end of the current element, and reports whether it has text outside its children.
func (w *walker) walkChildren() (hasText bool, err error) {
	for isOpen := w.parser.Kind == xmltoken.StartTag; isOpen && err == nil; {
		hasText = hasText || w.parser.HasText()
		switch err = w.readToken(); {
		case err != nil:
		case w.parser.Kind == xmltoken.EndTag:
			isOpen = false
		case w.parser.Kind <= xmltoken.EmptyTag:
			err = w.walkElement()
		}
	}
	return hasText, err
}

func (w *walker) walkAttributes() error {
	for attributes := w.parser.Attributes; ; {
		qualifiedName, value, rest := xmltoken.CutAttribute(attributes)
		if qualifiedName == nil {
			if len(attributes) > 0 && len(bytes.Trim(attributes, "/ \t\r\n")) > 0 {
				return w.parser.NewSyntaxError(errors.New("an attribute has no quoted value"))
			}
			return nil
		}
		attributes = rest
		prefix, name := xmltoken.SplitName(qualifiedName)
		if string(qualifiedName) == "xmlns" || string(prefix) == "xmlns" || string(prefix) == "xsi" {
			continue
		}
		request, err := w.visitor.Enter(document.Element{Name: name, Line: w.parser.Line, IsAttribute: true})
		if err != nil {
			return err
		}
		content := document.Content{HasText: len(value) > 0}
		if request.Value {
			if w.attribute, err = xmltoken.AppendAttribute(w.attribute[:0], value); err != nil {
				content.Malformed = err.Error()
			}
			content.Value.Text = w.attribute
		}
		if err := w.visitor.Leave(content); err != nil {
			return err
		}
	}
}
