package text

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// maxDeclarationBytes is the length of the prefix that may declare a document's encoding.
const maxDeclarationBytes = 4 << 10

// Stream is a whole document as UTF-8 without a byte order mark. It is not validated.
type Stream struct {
	io.Reader
	// Encoding is the canonical name of the document's own encoding.
	Encoding string
}

// OpenStream is NewStream for the decompressed bytes of input.
func OpenStream(ctx context.Context, input source.Input, encodingLabel string, declaration *regexp.Regexp) (Stream, error) {
	reader, err := decompress.OpenStream(input)
	if err != nil {
		return Stream{}, err
	}
	return NewStream(source.NewContextReader(ctx, reader), encodingLabel, declaration)
}

// NewStream decodes reader. Its encoding is that of its byte order mark, else the
// first submatch of declaration, which may be nil, else encodingLabel.
func NewStream(reader io.Reader, encodingLabel string, declaration *regexp.Regexp) (Stream, error) {
	encoding, err := resolveEncoding(encodingLabel)
	if err != nil {
		return Stream{}, err
	}
	buffered := bufio.NewReaderSize(reader, maxDeclarationBytes)
	prefix, err := buffered.Peek(maxDeclarationBytes)
	if source.IgnoreEOF(err) != nil {
		return Stream{}, err
	}
	if declaration != nil {
		if match := declaration.FindSubmatch(prefix); match != nil {
			if encoding, err = resolveEncoding(string(match[1])); err != nil {
				return Stream{}, source.Errorf("the file declares the unknown encoding %.40q; save it as UTF-8", match[1])
			}
			// A declaration that reads as ASCII is not in UTF-16, whatever it says.
			if strings.HasPrefix(encoding, "utf-16") {
				encoding = utf8Name
			}
		}
	}
	encoding = selectEncoding(prefix, encoding)
	decoded := bufio.NewReaderSize(newDecoder(buffered, encoding), 16)
	if prefix, err = decoded.Peek(len(byteOrderMark)); string(prefix) == byteOrderMark {
		_, err = decoded.Discard(len(prefix))
	}
	return Stream{decoded, encoding}, source.IgnoreEOF(err)
}

// Validate returns a *source.Error if text, which is a part of the stream, was invalid in its encoding. line may be 0.
func (s Stream) Validate(text []byte, line int64) error {
	if findInvalidByte(text, s.Encoding) < 0 {
		return nil
	}
	return &source.Error{Line: line, Reason: "the text is not valid " + s.Encoding +
		"; unless the file declares its encoding, set its layout's encoding or pass --encoding"}
}
