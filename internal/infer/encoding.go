package infer

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/charmap"

	"github.com/waybill-etl/waybill/internal/source"
)

// textEncoding is a WHATWG label, and the reason for it.
type textEncoding struct{ label, reason string }

const utf8Label = "utf-8"

// readWithAnyEncoding reads the input as UTF-8 and, if that fails, in the encoding that the flag or its bytes suggest.
func (in *input) readWithAnyEncoding(ctx context.Context, content source.Input, o Options) error {
	err := in.read(ctx, content, textEncoding{})
	if !isInputError(err) {
		return err
	}
	encoding := textEncoding{o.Encoding, "as --encoding says"}
	if o.Encoding == "" {
		encoding = guessEncoding(content)
	}
	if encoding.label == "" {
		return err
	}
	retryErr := in.read(ctx, content, encoding)
	if retryErr != nil && o.Encoding == "" {
		return err
	}
	return retryErr
}

// guessEncoding recognises UTF-16 without a byte order mark, and Western text that is not UTF-8.
// Other scripts, and UTF-8 with a few invalid bytes, get no guess: any single-byte encoding would read them, wrongly.
func guessEncoding(content source.Input) textEncoding {
	var reader io.Reader = io.NewSectionReader(content.Data, 0, content.Size)
	if source.IsGzip(content.Name) {
		unpacked, err := gzip.NewReader(reader)
		if err != nil {
			return textEncoding{}
		}
		reader = unpacked
	}
	buffered := bufio.NewReader(io.LimitReader(reader, maxGuessBytes))
	if start, err := buffered.Peek(4); err == nil && start[0] != 0 && start[2] != 0 && start[1]|start[3] == 0 {
		return textEncoding{"utf-16le", "a guess: every second byte is zero"}
	} else if err == nil && start[1] != 0 && start[3] != 0 && start[0]|start[2] == 0 {
		return textEncoding{"utf-16be", "a guess: every second byte is zero"}
	}
	words := bufio.NewScanner(buffered)
	words.Split(scanWords)
	var example []byte
	highCount, letterCount := 0, 0
	for highCount < 1000 && words.Scan() {
		word := words.Bytes()
		count := countHighBytes(word)
		switch {
		case count == 0:
			continue
		case utf8.Valid(word):
			return textEncoding{}
		case example == nil:
			example = bytes.Clone(word)
		}
		// A sign such as € or ° stands alone.
		highCount, letterCount = highCount+count, letterCount+max(len(word), 3)
	}
	if highCount == 0 || highCount*2 > letterCount {
		return textEncoding{}
	}
	decoded, _ := charmap.Windows1252.NewDecoder().Bytes(example) // every byte is valid
	return textEncoding{"windows-1252", "a guess, since the text is not UTF-8: check that " + quote(string(decoded)) + " is right"}
}

// maxGuessBytes bounds what guessEncoding unpacks.
const maxGuessBytes = 1 << 30

// scanWords splits at the ASCII characters that are not letters.
func scanWords(data []byte, atEOF bool) (advance int, word []byte, err error) {
	for i, b := range data {
		if b < utf8.RuneSelf && (b|0x20)-'a' > 'z'-'a' {
			return i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func countHighBytes(text []byte) (count int) {
	for _, b := range text {
		count += int(b >> 7)
	}
	return count
}
