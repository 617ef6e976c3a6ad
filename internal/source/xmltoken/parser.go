package xmltoken

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// Parser is a Tokenizer for a whole file. It counts lines, and checks the encoding, the
// nesting and that there is one root. Its errors for invalid input are of type *source.Error.
type Parser struct {
	*Tokenizer
	stream text.Stream
	// Line is the line where the current token starts.
	Line, nextLine int64
	// names has the names of the open elements, and nameStarts their offsets in it.
	names      []byte
	nameStarts []int
	hasRoot    bool
}

// maxOpenNameBytes limits the names of the open elements, and so their number.
const maxOpenNameBytes = 64 << 10

// NewParser returns a parser at the start of stream.
func NewParser(stream text.Stream) *Parser {
	return &Parser{Tokenizer: New(stream), stream: stream, nextLine: 1}
}

// Depth returns the number of open elements, which includes the one that a StartTag opens.
func (p *Parser) Depth() int { return len(p.nameStarts) }

// Next reads the next token, or returns io.EOF after the root element has ended.
func (p *Parser) Next() error {
	p.Line = p.nextLine
	switch err := p.ReadToken(); {
	case errors.Is(err, io.EOF) && p.Depth() > 0, errors.Is(err, errUnclosedTag) && !p.scanner.Scan():
		return source.NewCorruptError("XML document", io.ErrUnexpectedEOF)
	case errors.Is(err, ErrTooLong):
		return source.NewRecordTooLongError(p.Line)
	case errors.Is(err, errUnclosedTag):
		return p.NewSyntaxError(err)
	case err != nil:
		return err
	}
	p.nextLine += int64(bytes.Count(p.token, []byte("\n")))
	if err := p.stream.Validate(p.token, p.Line); err != nil {
		return err
	}
	if err := p.checkNesting(); err != nil {
		return p.NewSyntaxError(err)
	}
	return nil
}

// NewSyntaxError returns the *source.Error for cause at the current token.
func (p *Parser) NewSyntaxError(cause error) error {
	return &source.Error{Line: p.Line, Reason: fmt.Sprintf("the file is not valid XML (%v)", cause)}
}

func (p *Parser) checkNesting() error {
	switch depth := p.Depth(); {
	case p.Kind > EndTag:
	case len(p.Name) == 0:
		return errors.New("a < is not escaped")
	case p.Kind == EndTag && depth == 0:
		return fmt.Errorf("</%.40s> closes no element", p.Name)
	case p.Kind == EndTag:
		start := p.nameStarts[depth-1]
		if !bytes.Equal(p.names[start:], p.Name) {
			return fmt.Errorf("<%.40s> is closed by </%.40s>", p.names[start:], p.Name)
		}
		p.names, p.nameStarts = p.names[:start], p.nameStarts[:depth-1]
	case depth == 0 && p.hasRoot:
		return fmt.Errorf("<%.40s> follows the root element", p.Name)
	case len(p.names)+len(p.Name) > maxOpenNameBytes:
		return errors.New("the elements are nested too deeply")
	case p.Kind == StartTag:
		p.nameStarts, p.names = append(p.nameStarts, len(p.names)), append(p.names, p.Name...)
	}
	p.hasRoot = p.hasRoot || p.Kind < EndTag
	// Before the root, the end of a DOCTYPE's declarations is tokenized as text.
	if p.Depth() == 0 && len(bytes.Trim(p.text, "]> \t\r\n\x00\x1A")) > 0 {
		return errors.New("there is text outside the root element")
	}
	return nil
}
