package xlsx

import (
	"errors"
	"io"
	"math"

	"github.com/waybill-etl/waybill/internal/source/workbook"
	"github.com/waybill-etl/waybill/internal/source/xmltoken"
)

// stringTable holds a workbook's shared strings. It parses them on demand, so Inspect reads only the first few.
type stringTable struct {
	workbook.StringTable
	tokens  *xmltoken.Tokenizer // nil if there are no more strings
	scratch []byte
}

func (t *stringTable) loadAll() error { return t.loadThrough(math.MaxInt) }

// loadThrough parses strings until the one at index is loaded or none remains.
func (t *stringTable) loadThrough(index int) error {
	for t.tokens != nil && index >= t.Len() {
		if err := t.parseString(); errors.Is(err, io.EOF) {
			t.tokens = nil
		} else if err != nil {
			return wrapError(err)
		} else if err := t.Add(t.scratch); err != nil {
			return err
		}
	}
	return nil
}

// parseString decodes the next <si> element into scratch, or returns io.EOF.
func (t *stringTable) parseString() (err error) {
	for {
		t.tokens.ResetLimit()
		if err := t.tokens.ReadToken(); err != nil {
			return err
		}
		if t.tokens.IsStartOf("si") {
			t.scratch, err = appendRichText(t.scratch[:0], t.tokens, "si")
			return err
		}
	}
}

// appendRichText appends the decoded text of the <si> or <is> element that the
// current token starts: that of its <t> elements, except those in phonetic runs.
func appendRichText(buffer []byte, tokens *xmltoken.Tokenizer, name string) (_ []byte, err error) {
	start := len(buffer)
	for !tokens.IsEndOf(name) {
		switch err = tokens.ReadChildToken(); {
		case err != nil:
		case tokens.IsStartOf("t"):
			buffer, err = tokens.AppendElementText(buffer, "t")
		case tokens.IsStartOf("r"):
		case tokens.Kind == xmltoken.EndTag && !tokens.IsEndOf("r") && !tokens.IsEndOf(name), tokens.IsStartOf(name):
			err = errors.New("<" + name + "> is not closed")
		case tokens.Kind == xmltoken.StartTag:
			err = tokens.SkipElement()
		}
		if err != nil {
			return nil, err
		}
	}
	return decodeEscapes(buffer, start), nil
}
