package spreadsheetml

import (
	"bytes"

	"github.com/waybill-etl/waybill/internal/source/workbook"
)

// namedFormats gives a code for each named format. Other formats are codes themselves.
var namedFormats = map[string]string{
	"General Number": "", "Currency": "", "Euro Currency": "", "Fixed": "", "Standard": "", "Percent": "", "Scientific": "",
	"Yes/No": "", "True/False": "", "On/Off": "",
	"General Date": "y-m-d h:m", "Long Date": "y-m-d", "Medium Date": "y-m-d", "Short Date": "y-m-d",
	"Long Time": "h:m", "Medium Time": "h:m", "Short Time": "h:m",
}

// maxStyleIDs is Excel's limit, rounded up.
const maxStyleIDs = 1 << 16

// styleTable has one style for each distinct format code. Style 0 stands for none.
type styleTable struct {
	workbook.Styles
	indexByID, indexByCode map[string]int
}

// firstCustomFormat is above the IDs of the built-in formats.
const firstCustomFormat = 164

// addCode returns the index of the style for code.
func (t *styleTable) addCode(code string) (int, error) {
	if t.indexByCode == nil {
		t.indexByID, t.indexByCode = map[string]int{}, map[string]int{}
		_ = t.AddStyle(0) // the first cannot exceed the limit
	}
	if index, exists := t.indexByCode[code]; exists {
		return index, nil
	}
	index := len(t.indexByCode) + 1
	if err := t.AddFormat(firstCustomFormat+index, code); err != nil {
		return 0, err
	}
	t.indexByCode[code] = index
	return index, t.AddStyle(firstCustomFormat + index)
}

func (b *bookReader) readStyle() {
	id, index := b.getAttribute("ID"), b.styles.indexByID[b.getAttribute("Parent")]
	setCode := func(code string) {
		var err error
		index, err = b.styles.addCode(code)
		b.setError(err)
	}
	if index == 0 {
		setCode("")
	}
	b.visitChildren(func() {
		if b.IsStartOf("NumberFormat") {
			code := b.getAttribute("Format")
			if namedCode, isNamed := namedFormats[code]; isNamed {
				code = namedCode
			}
			setCode(code)
		}
	})
	if b.styles.indexByID[id] = index; len(b.styles.indexByID) > maxStyleIDs {
		b.setError(workbook.NewLimitError(maxStyleIDs, "cell styles"))
	}
}

// findStyle returns the index of the style that the current tag names, or fallback.
func (b *bookReader) findStyle(fallback int) int {
	if index, exists := b.styles.indexByID[string(b.FindAttribute("StyleID"))]; exists {
		return index
	}
	return fallback
}

// convertDate shortens a DateTime, which always has a date and a time, to the parts that are set.
func convertDate(cell workbook.Cell) workbook.Cell {
	cell.Value = bytes.TrimSuffix(cell.Value, []byte(".000"))
	if timeOfDay, hasNoDate := bytes.CutPrefix(cell.Value, []byte("1899-12-31T")); hasNoDate {
		cell.Value = timeOfDay
	} else {
		cell.Value = bytes.TrimSuffix(cell.Value, []byte("T00:00:00"))
	}
	return cell
}
