// Package htmltable reads the tables of an HTML page as the sheets of a workbook. Many web applications export these as .xls.
package htmltable

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"

	"golang.org/x/net/html"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/source/workbook"
)

// Format is the source.Format of HTML tables.
var Format = workbook.Format{WithBook: withBook}

// maxDepth limits the nesting of tables, and maxSpan is HTML's limit for rowspan.
const maxDepth, maxSpan = 16, 65534

var encodingDeclaration = regexp.MustCompile(`(?i)<meta\s[^>]*charset\s*=\s*["']?([\w:.-]+)`)

// pageReader reads a page into a spool.
type pageReader struct {
	stream text.Stream
	tokens *html.Tokenizer
	sheets sheetWriter
	// tables are the open tables, outermost first.
	tables []*table
	// inlinedDepth counts the open tables that are read as the text of a cell.
	inlinedDepth int
	hasTable     bool
	isInScript   bool
}

func withBook(ctx context.Context, input source.Input, encoding string, use func(workbook.Book) error) error {
	return workbook.WithSpool(input, func(spool *workbook.Spool) error {
		stream, err := text.OpenStream(ctx, input, encoding, encodingDeclaration)
		if err != nil {
			return err
		}
		spool.Encoding = stream.Encoding
		page := pageReader{stream: stream, tokens: html.NewTokenizer(stream), sheets: sheetWriter{spool: spool}}
		page.tokens.SetMaxBuf(source.MaxRecordBytes)
		return page.readPage()
	}, use)
}

func (p *pageReader) readPage() (err error) {
	for err == nil {
		switch kind := p.tokens.Next(); kind {
		case html.ErrorToken:
			return p.finishPage(p.tokens.Err())
		case html.TextToken:
			err = p.addText()
		case html.StartTagToken, html.SelfClosingTagToken:
			err = p.readStartTag(kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			err = p.readEndTag()
		}
	}
	return err
}

func (p *pageReader) finishPage(err error) error {
	switch {
	case errors.Is(err, html.ErrBufferExceeded):
		return source.NewRecordTooLongError(p.sheets.rowNumber + 1)
	case !errors.Is(err, io.EOF):
		return err
	case len(p.tables) > 0:
		return source.NewCorruptError("HTML table", io.ErrUnexpectedEOF)
	case !p.hasTable:
		return source.Errorf("the file is HTML or XML without a table, not a workbook; export it again, or save it as .xlsx")
	}
	return nil
}

// getTable returns the innermost open table, or nil.
func (p *pageReader) getTable() *table {
	if len(p.tables) == 0 {
		return nil
	}
	return p.tables[len(p.tables)-1]
}

func (p *pageReader) addText() error {
	t := p.getTable()
	if t == nil || !t.isInCell || p.isInScript {
		return nil
	}
	text := p.tokens.Text()
	if len(t.text)+len(text) >= source.MaxRecordBytes {
		return source.NewRecordTooLongError(p.sheets.rowNumber + 1)
	}
	t.appendText(text)
	return p.stream.Validate(text, p.sheets.rowNumber+1)
}

func (p *pageReader) readStartTag(isSelfClosing bool) error {
	name, hasAttributes := p.tokens.TagName()
	if isSelfClosing {
		p.tokens.NextIsNotRawText()
	}
	t := p.getTable()
	switch string(name) {
	case "script", "style":
		p.isInScript = !isSelfClosing
	case "table":
		return p.startTable()
	case "br", "p", "div", "li":
		t.addBreak('\n')
	case "tr":
		if t.addBreak('\n'); t != nil && p.inlinedDepth == 0 {
			return p.sheets.writeRow(t)
		}
	case "td", "th":
		if t.addBreak(' '); t != nil && p.inlinedDepth == 0 {
			columnSpan, rowSpan := p.readSpans(hasAttributes)
			return t.startCell(columnSpan, rowSpan)
		}
	}
	return nil
}

func (p *pageReader) readSpans(hasAttributes bool) (columnSpan, rowSpan int) {
	columnSpan, rowSpan = 1, 1
	for hasAttributes {
		var name, value []byte
		if name, value, hasAttributes = p.tokens.TagAttr(); string(name) != "colspan" && string(name) != "rowspan" {
			continue
		}
		span, _ := strconv.Atoi(string(value)) // as in a browser, an invalid span is 1
		if span = min(max(span, 1), maxSpan); string(name) == "colspan" {
			columnSpan = span
		} else {
			rowSpan = span
		}
	}
	return columnSpan, rowSpan
}

// startTable opens a table. One in a cell of a table that has data is that cell's text. Otherwise the outer table is only the page's layout.
func (p *pageReader) startTable() error {
	switch outer := p.getTable(); {
	case outer != nil && outer.isInCell && outer.hasData:
		p.inlinedDepth++
	case len(p.tables) == maxDepth:
		return source.Errorf("the tables are nested over %d deep, which is the limit", maxDepth)
	default:
		p.tables, p.hasTable = append(p.tables, &table{}), true
	}
	return nil
}

func (p *pageReader) readEndTag() (err error) {
	name, _ := p.tokens.TagName()
	t := p.getTable()
	switch name := string(name); {
	case name == "script" || name == "style":
		p.isInScript = false
	case t == nil:
	case name == "p" || name == "div":
		t.addBreak('\n')
	case name == "body" || name == "html": // these close any open table
		for p.inlinedDepth = 0; len(p.tables) > 0 && err == nil; {
			err = p.endTable()
		}
	case p.inlinedDepth > 0:
		if name == "table" {
			p.inlinedDepth--
		}
	case name == "td" || name == "th":
		t.endCell()
	case name == "tr":
		return p.sheets.writeRow(t)
	case name == "table":
		return p.endTable()
	}
	return err
}

func (p *pageReader) endTable() error {
	t := p.getTable()
	p.tables = p.tables[:len(p.tables)-1]
	return p.sheets.writeRow(t)
}
