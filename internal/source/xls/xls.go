// Package xls reads the binary workbooks of Excel 97 to 2003, whose format is BIFF8 in a compound file.
package xls

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/richardlehane/mscfb"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/workbook"
)

const fileKind = "workbook"

// Format is the source.Format of .xls workbooks.
var Format = workbook.Format{WithBook: withBook}

var (
	errOldVersion = source.Errorf("the workbook is in the format of Excel 95 or earlier, which cannot be read; save it as .xlsx or CSV")
	errPassword   = source.Errorf("the workbook has a password; save it without one")
)

// bookReader reads a workbook stream into a spool.
type bookReader struct {
	*recordReader
	spool         *workbook.Spool
	sharedStrings workbook.StringTable
	// sheetsByOffset has the worksheets that have not been read, by the offset of their first record.
	sheetsByOffset map[int64]*workbook.SpooledSheet
}

func withBook(ctx context.Context, input source.Input, _ string, use func(workbook.Book) error) error {
	return workbook.WithSpool(input, func(spool *workbook.Spool) error {
		return decompress.WithRandomAccess(ctx, input, func(data io.ReaderAt, size int64) error {
			stream, err := openStream(data, size)
			if err != nil {
				return source.NewCorruptError(fileKind, err)
			}
			book := bookReader{recordReader: newRecordReader(source.NewContextReader(ctx, stream)), spool: spool, sheetsByOffset: map[int64]*workbook.SpooledSheet{}}
			defer book.sharedStrings.Close()
			// After a read error the fields are zeros, so that error is the cause of any other.
			if err = book.readBook(); book.err != nil {
				return cmp.Or(ctx.Err(), source.NewCorruptError(fileKind, book.err))
			}
			return err
		})
	}, use)
}

// openStream returns the workbook stream of a compound file.
func openStream(data io.ReaderAt, size int64) (io.Reader, error) {
	signature := make([]byte, len(source.OLESignature))
	if _, err := data.ReadAt(signature, 0); err != nil || string(signature) != source.OLESignature {
		return nil, cmp.Or(err, errOldVersion)
	}
	container, err := mscfb.New(data)
	if err != nil {
		return nil, err
	}
	err = source.Errorf("the file is not a workbook; give it the right extension, or save it as .xlsx")
	for _, file := range container.File {
		switch name := strings.ToLower(file.Name); {
		case len(file.Path) > 0: // part of an embedded object
		case name == "workbook" && file.Size > size:
			// A cycle in its chain of sectors would supply that many bytes.
			return nil, io.ErrUnexpectedEOF
		case name == "workbook":
			return file, nil
		case name == "book":
			err = errOldVersion
		case name == "encryptedpackage":
			err = errPassword
		}
	}
	return nil, err
}

// readBook reads the stream once from start to end, so no offset in it can cause a loop.
func (b *bookReader) readBook() error {
	const biff8Version = 0x0600
	if !b.readRecord() || b.id != bofRecord || b.readUint16() != biff8Version {
		return errOldVersion
	}
	if err := b.readGlobals(); err != nil {
		return err
	}
	for len(b.sheetsByOffset) > 0 && b.readRecord() {
		if sheet := b.sheetsByOffset[b.offset]; sheet != nil && b.id == bofRecord {
			delete(b.sheetsByOffset, b.offset)
			if err := (&sheetReader{bookReader: b, sheet: sheet}).readSheet(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bookReader) readGlobals() (err error) {
	var styles workbook.Styles
	for err == nil && b.readRecord() && b.id != eofRecord {
		switch b.id {
		case filePassRecord:
			err = errPassword
		case date1904Record:
			b.spool.Date1904 = b.readUint16() == 1
		case formatRecord:
			id := b.readUint16()
			err = styles.AddFormat(id, string(b.readString(b.readUint16())))
		case xfRecord:
			b.skip(2) // the font
			err = styles.AddStyle(b.readUint16())
		case boundSheetRecord:
			err = b.readSheetEntry()
		case sstRecord:
			// The counts of references and of strings are skipped, since some writers get them wrong.
			for b.skip(8); err == nil && b.hasUnread(); {
				err = b.sharedStrings.Add(b.readString(b.readUint16()))
			}
		}
	}
	b.spool.Formats = styles.ResolveFormats()
	return err
}

func (b *bookReader) readSheetEntry() (err error) {
	const hiddenMask, worksheetType = 3, 0
	offset, isHidden := int64(b.readUint32()), b.readUint8()&hiddenMask != 0
	if b.readUint8() != worksheetType {
		return nil
	}
	if b.sheetsByOffset[offset] != nil {
		return newCorruptError("two sheets start at offset %d", offset)
	}
	b.sheetsByOffset[offset], err = b.spool.AddSheet(workbook.SheetEntry{Name: string(b.readString(b.readUint8())), IsHidden: isHidden})
	return err
}

func newCorruptError(format string, args ...any) error {
	return source.NewCorruptError(fileKind, fmt.Errorf(format, args...))
}
