package workbook

import (
	"context"
	"fmt"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
)

// MaxSheets limits the sheets of a Book.
const MaxSheets = 4096

// Book is an open workbook.
type Book interface {
	ListSheets(ctx context.Context) ([]SheetEntry, error)
	// OpenSheet opens the sheet that has exactly this name.
	OpenSheet(ctx context.Context, name string) (*Sheet, error)
}

// SheetEntry is one item in the list of a workbook's sheets.
type SheetEntry struct {
	Name     string
	IsHidden bool
}

// NewLimitError returns the error for a workbook that has over limit items, such as "sheets".
func NewLimitError(limit int, items string) error {
	return source.Errorf("the workbook has over %d %s, which is the limit; save the sheet as CSV", limit, items)
}

// listCandidateSheets returns the sheet called requestedName in any letter case, or all visible sheets if it is empty.
func listCandidateSheets(ctx context.Context, book Book, requestedName string) ([]string, error) {
	sheets, err := book.ListSheets(ctx)
	if err != nil {
		return nil, err
	}
	var visibleNames, quotedNames []string
	for _, sheet := range sheets {
		if requestedName != "" && strings.EqualFold(sheet.Name, requestedName) {
			return []string{sheet.Name}, nil
		}
		quotedNames = append(quotedNames, fmt.Sprintf("%q", sheet.Name))
		if !sheet.IsHidden {
			visibleNames = append(visibleNames, sheet.Name)
		}
	}
	if requestedName != "" {
		return nil, source.Errorf("the workbook has no sheet %q, only %s", requestedName, strings.Join(quotedNames, ", "))
	}
	return visibleNames, nil
}
