package parquet

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

const valuesPerBatch = 256

// columnReader decodes one column a batch at a time, and writes it to its cell a row at a time.
type columnReader struct {
	name      string
	leaf      *parquet.Column
	formatter valueFormatter
	cell      *source.Cell
	listText  []byte
	valueText []byte
	// For a list, the lowest definition levels of a non-null list and of a list with an element.
	isList                  bool
	listLevel, elementLevel int

	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer []parquet.Value
	batch  []parquet.Value // the unread values in buffer
}

func newColumnReader(file parquetFile, field *parquet.Column, declaredType pipeline.Type, cell *source.Cell) (*columnReader, error) {
	c := &columnReader{name: field.Name(), leaf: field, cell: cell, buffer: make([]parquet.Value, valuesPerBatch)}
	if !field.Leaf() && !c.findListElement(field) {
		return nil, source.Errorf("column %q is a map, a struct or a nested list, which no column type can hold; flatten it or leave it out", c.name)
	}
	if field.Leaf() && field.Repeated() {
		c.isList, c.elementLevel = true, 1
	}
	var isSupported bool
	element := file.leafElements[c.leaf.Index()]
	if c.formatter, isSupported = selectFormatter(c.leaf.Type(), element, declaredType); !isSupported {
		return nil, source.Errorf("column %q has the Parquet type %s, which no column type can hold; convert it or leave it out", c.name, describeType(c.leaf.Type(), element))
	}
	cell.Typed = c.isList || c.formatter.appendValue != nil
	return c, nil
}

// findListElement finds the element of a list of plain values, in the two-level or the three-level layout.
func (c *columnReader) findListElement(field *parquet.Column) bool {
	if _, ok := getLogicalType(field.Type()).(*thrift.ListType); !ok || len(field.Columns()) != 1 {
		return false
	}
	repeated := field.Columns()[0]
	c.leaf = repeated
	if len(repeated.Columns()) == 1 {
		c.leaf = repeated.Columns()[0]
	}
	c.isList, c.listLevel, c.elementLevel = true, field.MaxDefinitionLevel(), repeated.MaxDefinitionLevel()
	return c.leaf.Leaf() && c.leaf.MaxRepetitionLevel() == 1
}

// seek opens the column's chunk in a row group. memory is shared by the projected columns.
func (c *columnReader) seek(file parquetFile, group int, row int64, memory *pageMemory) error {
	c.close()
	guard, err := newPageGuard(file, c, &file.Metadata().RowGroups[group].Columns[c.leaf.Index()], memory)
	if err != nil {
		return err
	}
	chunk := file.RowGroups()[group].ColumnChunks()[c.leaf.Index()].(*parquet.FileColumnChunk)
	c.pages = chunk.PagesFrom(guard)
	if row == 0 {
		return nil
	}
	// Loading the index is what lets SeekToRow jump to a page.
	if _, err := chunk.OffsetIndex(); err != nil && !errors.Is(err, parquet.ErrMissingOffsetIndex) {
		return err
	}
	return c.pages.SeekToRow(row)
}

func (c *columnReader) close() {
	parquet.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close()
	}
	c.pages, c.page, c.values, c.batch = nil, nil, nil, nil
}

// fillBatch ensures that the batch has a value, or returns io.EOF.
func (c *columnReader) fillBatch() error {
	for len(c.batch) == 0 {
		if c.values == nil {
			parquet.Release(c.page)
			var err error
			if c.page, err = c.pages.ReadPage(); err != nil {
				return err
			}
			c.values = c.page.Values()
		}
		n, err := c.values.ReadValues(c.buffer)
		c.batch = c.buffer[:n]
		switch {
		case errors.Is(err, io.EOF):
			c.values = nil
		case err != nil:
			return err
		case n == 0:
			return io.ErrNoProgress
		}
	}
	return nil
}

// readCell writes the next row's value to the cell.
func (c *columnReader) readCell() error {
	if len(c.batch) == 0 {
		if err := c.fillBatch(); err != nil {
			return err
		}
	}
	if c.isList {
		return c.readList()
	}
	c.cell.Text = c.formatValue(&c.batch[0])
	c.batch = c.batch[1:]
	return nil
}

func (c *columnReader) formatValue(value *parquet.Value) []byte {
	switch {
	case value.IsNull():
		return nil
	case c.formatter.appendValue == nil:
		return value.ByteArray()
	}
	c.valueText = c.formatter.appendValue(c.valueText[:0], *value)
	return c.valueText
}

func (c *columnReader) readList() error {
	if level := c.batch[0].DefinitionLevel(); level < c.elementLevel {
		c.batch, c.cell.Text = c.batch[1:], nil
		if level == c.listLevel {
			c.listText = append(c.listText[:0], "[]"...)
			c.cell.Text = c.listText
		}
		return nil
	}
	c.listText = append(c.listText[:0], '[')
	for {
		c.appendElement(&c.batch[0])
		if len(c.listText) > source.MaxRecordBytes {
			return source.Errorf("a list in column %q is longer than %d MB, which is the limit", c.name, source.MaxRecordBytes>>20)
		}
		c.batch = c.batch[1:]
		if err := source.IgnoreEOF(c.fillBatch()); err != nil {
			return err
		}
		if len(c.batch) == 0 || c.batch[0].RepetitionLevel() == 0 {
			c.listText = append(c.listText, ']')
			c.cell.Text = c.listText
			return nil
		}
		c.listText = append(c.listText, ',')
	}
}

func (c *columnReader) appendElement(value *parquet.Value) {
	switch text := c.formatValue(value); {
	case value.IsNull():
		c.listText = append(c.listText, "null"...)
	case c.formatter.isJSONLiteral && !bytes.ContainsAny(text, "NI"): // JSON has no NaN or Infinity
		c.listText = append(c.listText, text...)
	default:
		c.listText = appendJSONString(c.listText, text)
	}
}

// hasInvalidUTF8 reports whether the cell is a byte array that is not valid UTF-8.
func (c *columnReader) hasInvalidUTF8() bool {
	return c.formatter.appendValue == nil && !utf8.Valid(c.cell.Text)
}

// appendJSONString leaves invalid UTF-8 for hasInvalidUTF8 to find, where encoding/json would replace it.
func appendJSONString(buffer, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	buffer = append(buffer, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			buffer = append(buffer, '\\', c)
		case c < ' ':
			buffer = append(buffer, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			buffer = append(buffer, c)
		}
	}
	return append(buffer, '"')
}
