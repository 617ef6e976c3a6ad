package workbook

import "github.com/waybill-etl/waybill/internal/source"

// Excel itself allows 65,490 styles, about 250 custom formats, and 255 characters in a format code.
const (
	maxStyles          = 1 << 20
	maxCustomFormats   = 1 << 12
	maxFormatCodeBytes = 1024
)

// Styles maps the index of a cell style to its number format. The zero value is empty.
type Styles struct {
	formatIDs []int // by style index
	codes     map[int]string
}

// AddFormat defines the custom format with the given ID.
func (s *Styles) AddFormat(id int, code string) error {
	switch {
	case len(code) > maxFormatCodeBytes:
		return source.Errorf("a number format is longer than %d bytes, which is the limit; save the sheet as CSV", maxFormatCodeBytes)
	case len(s.codes) == maxCustomFormats:
		return NewLimitError(maxCustomFormats, "number formats")
	case s.codes == nil:
		s.codes = map[int]string{}
	}
	s.codes[id] = code
	return nil
}

// AddStyle appends a style that has a built-in or custom format.
func (s *Styles) AddStyle(formatID int) error {
	if len(s.formatIDs) == maxStyles {
		return NewLimitError(maxStyles, "cell styles")
	}
	s.formatIDs = append(s.formatIDs, formatID)
	return nil
}

// ResolveFormats returns the format of each style by index, or nil for one that says nothing about its numbers.
func (s *Styles) ResolveFormats() []*NumberFormat {
	byID := listBuiltInFormats()
	for id, code := range s.codes {
		byID[id] = parseNumberFormat(code)
	}
	formats := make([]*NumberFormat, len(s.formatIDs))
	for i, id := range s.formatIDs {
		formats[i] = byID[id]
	}
	return formats
}
