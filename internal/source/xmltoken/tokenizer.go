// Package xmltoken streams the tokens of an XML document in bounded memory. It replaces encoding/xml,
// because it does not allocate, is several times faster, and limits the length of a token.
package xmltoken

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/waybill-etl/waybill/internal/source"
)

const cdataStart, cdataEnd = "![CDATA[", "]]>"

// EncodingDeclaration matches the start of a document that declares its encoding, which is the submatch.
var EncodingDeclaration = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// ErrTooLong means that a token, a string or a row exceeds source.MaxRecordBytes.
var ErrTooLong = fmt.Errorf("an element is longer than %d MB", source.MaxRecordBytes>>20)

var errUnclosedTag = errors.New("a tag is not closed")

// Kind is the type of a token's markup.
type Kind uint8

// The kinds of markup.
const (
	StartTag Kind = iota
	EmptyTag
	EndTag
	CDATASection
	OtherMarkup // a comment, declaration or processing instruction
)

// Tokenizer splits XML into markup, each with the character data that follows it.
type Tokenizer struct {
	scanner *bufio.Scanner
	// byteCount counts the bytes read since the last ResetLimit, and is limited to source.MaxRecordBytes.
	byteCount int

	// These describe the current token, and are valid until the next one is read.
	Kind       Kind
	Name       []byte // without its namespace prefix
	Attributes []byte
	token      []byte // without its first "<"
	cdata      []byte // the content of a CDATASection
	text       []byte // not yet decoded
}

// New returns a tokenizer of the UTF-8 text in reader.
func New(reader io.Reader) *Tokenizer {
	// The prefix makes any text before the first "<" part of a comment token.
	scanner := bufio.NewScanner(io.MultiReader(bytes.NewReader([]byte("!---->")), reader))
	scanner.Buffer(make([]byte, 64<<10), source.MaxRecordBytes)
	scanner.Split(splitAtMarkup)
	return &Tokenizer{scanner: scanner}
}

// splitAtMarkup is a bufio.SplitFunc that splits at each "<" outside comments, CDATA sections and processing instructions.
func splitAtMarkup(data []byte, atEOF bool) (int, []byte, error) {
	start := 0
	if len(data) > 0 && (data[0] == '!' || data[0] == '?') {
		start = findSpecialMarkupEnd(data)
	}
	if start >= 0 {
		if i := bytes.IndexByte(data[start:], '<'); i >= 0 {
			return start + i + 1, data[:start+i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// findSpecialMarkupEnd returns the index after the markup that data starts with "!" or "?", or -1.
func findSpecialMarkupEnd(data []byte) int {
	opener, closer := "!", ">"
	switch {
	case bytes.HasPrefix(data, []byte("!--")):
		opener, closer = "!--", "-->"
	case bytes.HasPrefix(data, []byte(cdataStart)):
		opener, closer = cdataStart, cdataEnd
	case data[0] == '?':
		opener, closer = "?", "?>"
	}
	if i := bytes.Index(data[len(opener):], []byte(closer)); i >= 0 {
		return len(opener) + i + len(closer)
	}
	return -1
}

// ResetLimit starts a new span of at most source.MaxRecordBytes.
func (t *Tokenizer) ResetLimit() { t.byteCount = 0 }

// ReadToken reads the next token, or returns io.EOF.
func (t *Tokenizer) ReadToken() error {
	if !t.scanner.Scan() {
		switch err := t.scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return ErrTooLong
		case err != nil:
			return err
		}
		return io.EOF
	}
	token := t.scanner.Bytes()
	t.token = token
	if t.byteCount += len(token); t.byteCount > source.MaxRecordBytes {
		return ErrTooLong
	}
	var isComplete bool
	if len(token) > 0 && (token[0] == '!' || token[0] == '?') {
		isComplete = t.parseSpecialMarkup(token)
	} else {
		isComplete = t.parseTag(token)
	}
	if isComplete {
		return nil
	}
	// After a read error, the scanner first returns the incomplete last token.
	if err := t.scanner.Err(); err != nil {
		return err
	}
	return errUnclosedTag
}

// ReadChildToken is ReadToken inside an element, where the end of the input is an error.
func (t *Tokenizer) ReadChildToken() error {
	err := t.ReadToken()
	if err != nil && errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (t *Tokenizer) parseSpecialMarkup(token []byte) (isComplete bool) {
	end := findSpecialMarkupEnd(token)
	if end < 0 {
		return false
	}
	t.Kind, t.Name, t.text = OtherMarkup, nil, token[end:]
	if bytes.HasPrefix(token, []byte(cdataStart)) {
		t.Kind, t.cdata = CDATASection, token[len(cdataStart):end-len(cdataEnd)]
	}
	return true
}

func (t *Tokenizer) parseTag(token []byte) (isComplete bool) {
	t.Kind = StartTag
	if len(token) > 0 && token[0] == '/' {
		t.Kind, token = EndTag, token[1:]
	}
	nameStart, nameEnd := 0, 0
	for ; nameEnd < len(token) && token[nameEnd] > ' ' && token[nameEnd] != '>' && token[nameEnd] != '/'; nameEnd++ {
		if token[nameEnd] == ':' {
			nameStart = nameEnd + 1
		}
	}
	for i := nameEnd; i < len(token); i++ {
		switch c := token[i]; c {
		case '"', '\'':
			for i++; i < len(token) && token[i] != c; {
				i++
			}
		case '>':
			if i > 0 && token[i-1] == '/' {
				t.Kind = EmptyTag
			}
			t.Name, t.Attributes, t.text = token[nameStart:nameEnd], token[nameEnd:i], token[i+1:]
			return true
		}
	}
	return false
}

// IsStartOf reports whether the current token is a start tag or an empty tag called name.
func (t *Tokenizer) IsStartOf(name string) bool { return t.Kind <= EmptyTag && string(t.Name) == name }

// IsEndOf reports whether the current token is an end tag or an empty tag called name.
func (t *Tokenizer) IsEndOf(name string) bool {
	return (t.Kind == EndTag || t.Kind == EmptyTag) && string(t.Name) == name
}

// AppendMarkup appends the source of the current token, without its text.
func (t *Tokenizer) AppendMarkup(buffer []byte) []byte {
	return append(append(buffer, '<'), t.token[:len(t.token)-len(t.text)]...)
}

// Text returns the source of the character data that follows the current markup.
func (t *Tokenizer) Text() []byte { return t.text }

// HasText reports whether AppendText would append more than white space.
func (t *Tokenizer) HasText() bool {
	return skipSpace(t.text, 0) < len(t.text) || t.Kind == CDATASection && skipSpace(t.cdata, 0) < len(t.cdata)
}

// AppendText appends the decoded character data of the current token.
func (t *Tokenizer) AppendText(buffer []byte) (_ []byte, err error) {
	if t.Kind == CDATASection {
		if buffer, err = appendCharacterData(buffer, t.cdata, false); err != nil {
			return nil, err
		}
	}
	return appendCharacterData(buffer, t.text, true)
}

// SkipElement reads to the end of the element that the current token starts.
func (t *Tokenizer) SkipElement() error {
	for depth := 0; ; {
		switch t.Kind {
		case StartTag:
			depth++
		case EndTag:
			depth--
		}
		if depth == 0 {
			return nil
		}
		if err := t.ReadChildToken(); err != nil {
			return err
		}
	}
}

// AppendElementText appends the decoded text of the element that the current token starts, and reads to its end.
func (t *Tokenizer) AppendElementText(buffer []byte, name string) (_ []byte, err error) {
	for !t.IsEndOf(name) {
		if buffer, err = t.AppendText(buffer); err != nil {
			return nil, err
		}
		if err := t.ReadChildToken(); err != nil {
			return nil, err
		}
		if t.Kind <= EndTag && (t.Kind != EndTag || string(t.Name) != name) {
			return nil, fmt.Errorf("<%s> contains another tag", name)
		}
	}
	return buffer, nil
}

// FindAttribute returns the undecoded value of the current tag's attribute called name, with any namespace prefix, or nil.
func (t *Tokenizer) FindAttribute(name string) []byte {
	for qualifiedName, value, rest := CutAttribute(t.Attributes); qualifiedName != nil; qualifiedName, value, rest = CutAttribute(rest) {
		if prefix, localName := SplitName(qualifiedName); string(localName) == name && string(prefix) != "xmlns" {
			return value
		}
	}
	return nil
}

// GetAttribute is FindAttribute with the value decoded.
func (t *Tokenizer) GetAttribute(name string) (string, error) {
	value, err := AppendAttribute(nil, t.FindAttribute(name))
	return string(value), err
}

// AppendAttribute appends the decoded form of an attribute's value.
func AppendAttribute(buffer, value []byte) ([]byte, error) {
	return appendCharacterData(buffer, value, true)
}

// SplitName splits the qualified name of an attribute at its colon, if it has one.
func SplitName(qualifiedName []byte) (prefix, localName []byte) {
	colon := bytes.IndexByte(qualifiedName, ':')
	return qualifiedName[:max(colon, 0)], qualifiedName[colon+1:]
}

// CutAttribute removes the first attribute from attributes. name is nil if there is none.
func CutAttribute(attributes []byte) (name, value, rest []byte) {
	start := skipSpace(attributes, 0)
	end := start
	for end < len(attributes) && attributes[end] > ' ' && attributes[end] != '=' {
		end++
	}
	equals := skipSpace(attributes, end)
	if equals == len(attributes) || attributes[equals] != '=' {
		return nil, nil, nil
	}
	quote := skipSpace(attributes, equals+1)
	if quote == len(attributes) || attributes[quote] != '"' && attributes[quote] != '\'' {
		return nil, nil, nil
	}
	for i := quote + 1; i < len(attributes); i++ {
		if attributes[i] == attributes[quote] {
			return attributes[start:end], attributes[quote+1 : i], attributes[i+1:]
		}
	}
	return nil, nil, nil
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' {
		i++
	}
	return i
}
