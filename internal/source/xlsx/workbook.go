// Package xlsx streams the rows of an Office Open XML workbook.
package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/workbook"
)

const fileKind = "workbook"

// book is an open workbook. It holds the metadata, and reads sheets and shared strings on demand.
type book struct {
	members map[string]*zip.File // by lower-case name
	// These hold the members that the relationships name, by ID and by the last segment of their type.
	targetsByID, targetsByType map[string]*zip.File

	sheets                   []workbook.SheetEntry
	sheetMembers             map[string]*zip.File     // by sheet name
	numberFormats            []*workbook.NumberFormat // by style index
	date1904, fullCalcOnLoad bool
	sharedStrings            stringTable
}

// Format is the source.Format of .xlsx and .xlsm workbooks.
var Format = workbook.Format{WithBook: withBook}

func withBook(ctx context.Context, input source.Input, _ string, use func(workbook.Book) error) error {
	switch extension := source.FormatExtension(input.Name); extension {
	case ".xlsb", ".ods":
		return source.Errorf("%s workbooks cannot be read; save it as .xlsx or CSV", extension)
	}
	return decompress.WithRandomAccess(ctx, input, func(data io.ReaderAt, size int64) error {
		var book book
		defer book.sharedStrings.Close()
		if err := book.loadMetadata(ctx, data, size); err != nil {
			return wrapError(err)
		}
		return use(&book)
	})
}

// wrapError converts an error from decompressing or parsing to a *source.Error, unless it is the context's.
func wrapError(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return source.NewCorruptError(fileKind, err)
}

func newNotWorkbookError() error {
	return source.Errorf("the file is not a workbook; give it the right extension, or save it as .xlsx")
}

func (b *book) loadMetadata(ctx context.Context, data io.ReaderAt, size int64) error {
	var signature [4]byte
	if _, err := data.ReadAt(signature[:], 0); err != nil {
		return err
	}
	if string(signature[:]) != source.ZipSignature {
		return newNotWorkbookError()
	}
	archive, err := decompress.OpenZip(data, size, fileKind)
	if err != nil {
		return err
	}
	b.members = make(map[string]*zip.File, len(archive.File))
	for _, member := range slices.Backward(archive.File) {
		b.members[strings.ToLower(decompress.NormalizeName(member))] = member
	}
	workbookName, err := b.loadRelationships(ctx, archive.File)
	if err != nil {
		return err
	}
	if err := b.loadSheetList(ctx, workbookName); err != nil {
		return err
	}
	if err := b.loadNumberFormats(ctx); err != nil {
		return err
	}
	if member := b.findRelatedMember("sharedStrings"); member != nil {
		b.sharedStrings.tokens, err = openTokenizer(ctx, member)
	}
	return err
}

// loadRelationships reads DIRECTORY/_rels/workbook*.rels, and returns the name of the member that it describes.
func (b *book) loadRelationships(ctx context.Context, members []*zip.File) (workbookName string, err error) {
	const maxRelationships = 4 * workbook.MaxSheets
	i := slices.IndexFunc(members, func(member *zip.File) bool {
		name := decompress.NormalizeName(member)
		return strings.HasPrefix(path.Base(name), "workbook") && path.Ext(name) == ".rels"
	})
	if i < 0 {
		return "", newNotWorkbookError()
	}
	name := decompress.NormalizeName(members[i])
	directory, count := path.Join("/", name, "../.."), 0
	b.targetsByID, b.targetsByType = map[string]*zip.File{}, map[string]*zip.File{}
	err = visitElements(ctx, members[i], func(e *element) error {
		if !e.tokens.IsStartOf("Relationship") {
			return nil
		}
		if count++; count > maxRelationships {
			return workbook.NewLimitError(maxRelationships, "parts")
		}
		target := strings.ReplaceAll(e.getAttribute("Target"), `\`, "/")
		if !path.IsAbs(target) {
			target = path.Join(directory, target)
		}
		if member := b.findMember(target[1:]); member != nil {
			b.targetsByID[e.getAttribute("Id")], b.targetsByType[path.Base(e.getAttribute("Type"))] = member, member
		}
		return nil
	})
	return path.Join(directory, strings.TrimSuffix(path.Base(name), ".rels"))[1:], err
}

func (b *book) loadSheetList(ctx context.Context, workbookName string) error {
	member := b.findMember(workbookName)
	if member == nil {
		return fmt.Errorf("%s is missing", workbookName)
	}
	b.sheetMembers = map[string]*zip.File{}
	err := visitElements(ctx, member, func(e *element) error {
		isTrue := func(name string) bool {
			return slices.Contains([]string{"1", "true"}, strings.ToLower(e.getAttribute(name)))
		}
		switch {
		case e.section == "workbookPr":
			b.date1904 = isTrue("date1904")
		case e.section == "calcPr":
			b.fullCalcOnLoad = isTrue("fullCalcOnLoad")
		case e.section == "sheets" && e.tokens.IsStartOf("sheet"):
			return b.addSheet(e)
		}
		return nil
	})
	if err == nil && len(b.sheets) == 0 {
		return errors.New("it has no sheets")
	}
	return err
}

func (b *book) addSheet(e *element) error {
	if len(b.sheets) == workbook.MaxSheets {
		return workbook.NewLimitError(workbook.MaxSheets, "sheets")
	}
	name, state, member := e.getAttribute("name"), e.getAttribute("state"), b.targetsByID[e.getAttribute("id")]
	for otherName, otherMember := range b.sheetMembers {
		if otherName == name || otherMember == member && member != nil {
			return fmt.Errorf("the sheet %q is listed twice", otherName)
		}
	}
	b.sheets, b.sheetMembers[name] = append(b.sheets, workbook.SheetEntry{Name: name, IsHidden: state != "" && state != "visible"}), member
	return nil
}

func (b *book) loadNumberFormats(ctx context.Context) error {
	member := b.findRelatedMember("styles")
	if member == nil {
		return nil
	}
	var styles workbook.Styles
	err := visitElements(ctx, member, func(e *element) error {
		isFormat := e.section == "numFmts" && e.tokens.IsStartOf("numFmt")
		if !isFormat && (e.section != "cellXfs" || !e.tokens.IsStartOf("xf")) {
			return nil
		}
		id, err := strconv.Atoi(cmp.Or(e.getAttribute("numFmtId"), "0"))
		switch {
		case err != nil:
			return err
		case isFormat:
			return styles.AddFormat(id, e.getAttribute("formatCode"))
		}
		return styles.AddStyle(id)
	})
	b.numberFormats = styles.ResolveFormats()
	return err
}

// findMember returns nil if the archive has no member called name, in any letter case.
func (b *book) findMember(name string) *zip.File { return b.members[strings.ToLower(name)] }

// findRelatedMember returns the target of the relationship of the given type, else the member with the conventional name, else nil.
func (b *book) findRelatedMember(relationshipType string) *zip.File {
	return cmp.Or(b.targetsByType[relationshipType], b.findMember("xl/"+relationshipType+".xml"))
}

// ListSheets implements workbook.Book.
func (b *book) ListSheets(context.Context) ([]workbook.SheetEntry, error) { return b.sheets, nil }

// OpenSheet implements workbook.Book.
func (b *book) OpenSheet(ctx context.Context, name string) (*workbook.Sheet, error) {
	member := b.sheetMembers[name]
	if member == nil {
		return nil, wrapError(fmt.Errorf("the sheet %q is missing", name))
	}
	openReader := func() (*sheetReader, error) {
		tokens, err := openTokenizer(ctx, member)
		if err != nil {
			return nil, wrapError(err)
		}
		return &sheetReader{tokens: tokens, book: b}, nil
	}
	sheet, err := openReader()
	if err != nil {
		return nil, err
	}
	if b.fullCalcOnLoad {
		sheet.placeholders = &placeholderFinder{reopen: openReader}
	}
	// The checksum of the shared strings is verified only at their end.
	return &workbook.Sheet{NextRow: sheet.readRow, Verify: b.sharedStrings.loadAll, Bytes: int64(member.UncompressedSize64), Date1904: b.date1904}, nil
}
