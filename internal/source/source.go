// Package source defines the records, errors and limits that all file formats
// share. Each format is a subpackage, and package formats selects one by name.
package source

import (
	"bytes"
	"context"
	"io"
	"path"
	"strings"

	"github.com/waybill-etl/waybill/internal/pattern"
)

// Input is the content of one file.
type Input struct {
	// Name selects the format by its extension. If it ends in .gz, Data is gzip.
	Name string
	// Data must be safe for concurrent use. Its errors are I/O errors.
	Data io.ReaderAt
	Size int64
}

// TrimEncryption returns name without a final .pgp, .gpg or .asc, in any letter case.
func TrimEncryption(name string) string { return pattern.TrimEncryption(name) }

// IsEncrypted reports whether name is that of an OpenPGP message. An Input with such a name has the plaintext.
func IsEncrypted(name string) bool { return len(TrimEncryption(name)) < len(name) }

// IsGzip reports whether name ends in .gz, in any letter case.
func IsGzip(name string) bool { return strings.EqualFold(path.Ext(TrimEncryption(name)), ".gz") }

// IsZip reports whether name ends in .zip, in any letter case.
func IsZip(name string) bool { return strings.EqualFold(path.Ext(TrimEncryption(name)), ".zip") }

// FormatExtension returns the lower-case extension of name, before any .gz.
func FormatExtension(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(TrimEncryption(name)), ".gz"))
}

// LacksExtension reports whether name has no extension before any .gz, or only digits, as in orders.20261101.
func LacksExtension(name string) bool {
	return strings.Trim(FormatExtension(name), ".0123456789") == ""
}

// Format reads one file format. Call it through package formats, which applies
// the checks that all formats share and separates I/O errors from corrupt data.
type Format interface {
	// Inspect determines the dialect, sheet and header. score rates a candidate
	// header: higher is better, and 0 means that none of its names is recognised.
	// If every score is 0, the most plausible header is returned.
	Inspect(ctx context.Context, input Input, options Options, score func(header []string) int) (Shape, error)
	// Split divides shape.Body into one or more parts of about partBytes each.
	// The records are the same for every partBytes.
	Split(ctx context.Context, input Input, shape Shape, partBytes int64) ([]Part, error)
	// Read passes each record of part to yield, and returns yield's first error.
	Read(ctx context.Context, input Input, shape Shape, part Part, selection Selection, yield func(*Record) error) error
}

// Options are the user's settings for what a file does not declare itself.
type Options struct {
	// Encoding applies to text without a byte order mark. The default is UTF-8.
	Encoding string
	// Sheet names a workbook's sheet. By default the headers select it.
	Sheet string
	// RecordPath locates the records of a JSON or XML document. By default they are its one repeated element.
	RecordPath string
	// ListsOtherSheets requests Shape.OtherSheets.
	ListsOtherSheets bool

	// HeaderLine is the line or sheet row where the header starts, or with HasNoHeader the data. With 0 it is searched for.
	HeaderLine int64
	// HeaderRows is the number of rows that are joined into the header. 0 means 1.
	HeaderRows int
	// HasNoHeader gives the columns the names "#1", "#2" and so on.
	HasNoHeader bool
	// CommentPrefix starts the comment lines of a text, and Escape is its escape character, if it has one.
	CommentPrefix, Escape string
	// Fields, if set, make a text fixed-width.
	Fields []Field
}

// Field is a column of fixed-width text. First and Last count characters from 1.
type Field struct {
	Name  string `json:"name"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// Row is one of the first non-blank rows of a table. Cells are trimmed, and may be nil for a row that resembles data.
type Row struct {
	Line  int64
	Cells []string
}

// OtherSheet is a sheet with content that Inspect did not select. Header is nil unless it was a candidate and has rows.
type OtherSheet struct {
	Name   string
	Header []string
}

// Shape is the result of Inspect.
type Shape struct {
	// Header holds the column names, trimmed. Some may be blank or repeated.
	Header    []string `json:"header"`
	Encoding  string   `json:"encoding,omitempty"`
	Separator string   `json:"separator,omitempty"`
	Sheet     string   `json:"sheet,omitempty"`
	// Width is the most common cell count in a delimited file. It differs from
	// len(Header) if either the header or the rows, but not both, end in a separator.
	Width int `json:"width,omitempty"`
	// Body is everything below the header, as one part.
	Body Part `json:"body"`

	// IsGrid marks text and sheets, where titles, totals and notes can surround the data.
	IsGrid bool `json:"is_grid,omitempty"`
	// HasOptionalKeys marks a format in which a record omits the keys that have no value.
	HasOptionalKeys bool `json:"has_optional_keys,omitempty"`
	// RecordPath is the full path of a document's records.
	RecordPath string `json:"record_path,omitempty"`
	// NumbersRecords means that a document has several records on one line, so Record.Line counts records instead.
	NumbersRecords bool `json:"numbers_records,omitempty"`
	// HeaderLine is the line or sheet row where the header starts, or 0 if no row is the header.
	HeaderLine int64 `json:"header_line,omitempty"`
	// RepeatableRows are the one-cell titles and the rows of a joined header, which concatenated files repeat.
	RepeatableRows [][]string `json:"repeatable_rows,omitempty"`
	// These are as in Options.
	CommentPrefix string  `json:"comment_prefix,omitempty"`
	Escape        string  `json:"escape,omitempty"`
	Fields        []Field `json:"fields,omitempty"`

	// Titles are the rows above the header, and FirstRow is the one below it. They and OtherSheets are not stored.
	Titles      []Row        `json:"-"`
	FirstRow    Row          `json:"-"`
	OtherSheets []OtherSheet `json:"-"`
}

// IsComment reports whether line starts with CommentPrefix.
func (s *Shape) IsComment(line []byte) bool {
	return s.CommentPrefix != "" && bytes.HasPrefix(line, []byte(s.CommentPrefix))
}

// Part is a range of whole records that can be read independently.
type Part struct {
	// Bytes estimates the cost of reading, as the size of a CSV file that takes as long.
	Bytes int64 `json:"bytes"`
	// Start and End are offsets into UTF-8 text, or Parquet row indexes. An End of 0 is the end of the file.
	Start int64 `json:"start,omitempty"`
	End   int64 `json:"end,omitempty"`
	// Line is the line or sheet row at Start.
	Line int64 `json:"line,omitempty"`
}
