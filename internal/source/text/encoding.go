package text

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

const (
	utf8Name      = "utf-8"
	byteOrderMark = "\uFEFF"
)

// CheckEncoding returns an error unless label is a WHATWG encoding label. An empty label means UTF-8.
func CheckEncoding(label string) error {
	_, err := resolveEncoding(label)
	return err
}

// resolveEncoding returns the canonical name for label.
func resolveEncoding(label string) (string, error) {
	found, err := htmlindex.Get(cmp.Or(label, utf8Name))
	if err != nil || found == encoding.Replacement {
		return "", fmt.Errorf("the encoding %q is unknown; use a name such as utf-8, windows-1252, iso-8859-15, utf-16le or shift_jis", label)
	}
	return htmlindex.Name(found)
}

// selectEncoding returns the encoding that a byte order mark in prefix declares, or else fallback.
func selectEncoding(prefix []byte, fallback string) string {
	switch {
	case bytes.HasPrefix(prefix, []byte(byteOrderMark)):
		return utf8Name
	case bytes.HasPrefix(prefix, []byte{0xFF, 0xFE}):
		return "utf-16le"
	case bytes.HasPrefix(prefix, []byte{0xFE, 0xFF}):
		return "utf-16be"
	}
	return fallback
}

// newDecoder converts reader from the encoding with the given canonical name to UTF-8.
func newDecoder(reader io.Reader, name string) io.Reader {
	if name == utf8Name {
		return reader
	}
	found, _ := htmlindex.Get(name)
	return transform.NewReader(reader, found.NewDecoder())
}
