// Package header selects the header among the first rows of a table.
package header

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
)

// MaxRows is the number of non-blank rows that are searched.
const MaxRows = 100

// Candidate is a row that may be the header.
type Candidate struct {
	Shape       source.Shape
	Score       int
	FilledCount int // cells that are not blank
	wordCount   int // filled cells that do not start like a number
	width       int // cells up to the last filled one
	// The header is rows[start:end] of its pass.
	start, end int
}

// Search selects a header over one or more passes, such as one for each separator of a text.
type Search struct {
	// Score rates a header, as for source.Format.Inspect.
	Score   func(header []string) int
	Options source.Options
	// Best is the first row with the highest score above 0.
	Best Candidate
	// Fallback is the most plausible header, for when no row scores.
	Fallback Candidate
	// FallbackRowCount is the number of rows that are as wide as the table of Fallback.
	FallbackRowCount int

	pass
}

// pass is the state of one pass.
type pass struct {
	rows []source.Row
	// titleCount is the number of rows above Options.HeaderLine, and runStart the first row below the last title.
	titleCount, runStart int
	// unscored are the candidates, while none has scored.
	unscored []Candidate
	hasBest  bool
}

// IsDone reports whether the pass has seen enough rows.
func (s *Search) IsDone() bool { return len(s.rows)-s.titleCount >= MaxRows }

// AddTitle adds a line that has content, but cannot be the header.
func (s *Search) AddTitle(line int64, text []byte) {
	s.rows = append(s.rows, source.Row{Line: line, Cells: []string{string(text)}})
	if s.runStart = len(s.rows); line < s.Options.HeaderLine {
		s.titleCount++
	}
}

// AddRow considers the row at line. shape is the file's shape, without Header, if the header ends with this row.
func (s *Search) AddRow(line int64, cells [][]byte, shape source.Shape) {
	row := measureRow(cells)
	if row.FilledCount == 0 {
		return
	}
	if line < s.Options.HeaderLine {
		s.AddTitle(line, bytes.Join(cells[:row.width], []byte(", ")))
		return
	}
	headerRowCount := max(s.Options.HeaderRows, 1)
	s.rows = append(s.rows, source.Row{Line: line})
	start, end := len(s.rows)-headerRowCount, len(s.rows)
	// Copying and scoring are expensive, and a row with fewer words than a recognised header is data.
	isData := headerRowCount == 1 && row.wordCount < s.Best.wordCount
	if isData && s.Best.Score > 1 && start != s.Best.end {
		return
	}
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.TrimSpace(string(cell))
	}
	if s.rows[end-1].Cells = names; isData || start < s.runStart {
		return
	}
	if headerRowCount > 1 {
		names, cells = Join(s.rows[start:]), nil
		for _, name := range names {
			cells = append(cells, []byte(name))
		}
		row = measureRow(cells)
	}
	row.Shape, row.start, row.end = shape, start, end
	row.Shape.Header, row.Shape.HeaderLine = names, s.rows[start].Line
	if !s.Options.HasNoHeader && (s.Options.HeaderLine == 0 || start == s.titleCount) {
		if row.Score = s.Score(names); row.Score > s.Best.Score {
			s.Best, s.hasBest = row, true
		}
	}
	if s.Best.Score == 0 {
		s.unscored = append(s.unscored, row)
	}
}

func measureRow(cells [][]byte) (row Candidate) {
	for i, cell := range cells {
		if cell = bytes.TrimSpace(cell); len(cell) > 0 {
			row.FilledCount, row.width = row.FilledCount+1, i+1
			if c := cell[0]; c > '9' || c != '-' && c < '0' {
				row.wordCount++
			}
		}
	}
	return row
}

// Join returns the names of a header of several rows. A blank cell above a filled one continues
// the cell to its left, as a merged cell does, unless a cell above it starts a new group.
func Join(rows []source.Row) []string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row.Cells))
	}
	names, groups := make([]string, width), make([]string, len(rows))
	for column := range names {
		lowest := -1
		for i, row := range rows {
			if column < len(row.Cells) && row.Cells[column] != "" {
				lowest, groups[i] = i, row.Cells[column]
				clear(groups[i+1:])
			}
		}
		if lowest < 0 {
			clear(groups)
		}
		parts := slices.DeleteFunc(slices.Clone(groups[:lowest+1]), func(part string) bool { return part == "" })
		names[column] = strings.Join(slices.Compact(parts), " ")
	}
	return names
}

// EndPass completes Best, and updates Fallback. The candidate of a pass is the first row
// that spans the width which accounts for the most cells.
func (s *Search) EndPass() {
	counts, width := map[int]int{}, 0
	for _, row := range s.unscored {
		if counts[row.width]++; counts[row.width]*row.width > counts[width]*width {
			width = row.width
		}
	}
	rowCount := 0
	for _, row := range s.unscored {
		if width > 1 && row.width > 1 && len(row.Shape.Header) >= width {
			rowCount++
		}
	}
	isBetter := s.Fallback.FilledCount == 0 || rowCount > s.FallbackRowCount || rowCount == s.FallbackRowCount && width > s.Fallback.width
	if len(s.unscored) > 0 && isBetter {
		s.Fallback, s.FallbackRowCount = s.selectFallback(width), rowCount
		s.addAdjacentRows(&s.Fallback)
	}
	if s.hasBest {
		s.addAdjacentRows(&s.Best)
	}
	s.pass = pass{}
}

func (s *Search) addAdjacentRows(c *Candidate) {
	if c.Shape.Titles = s.rows[:c.start:c.start]; c.end < len(s.rows) {
		c.Shape.FirstRow = s.rows[c.end]
	}
	const maxRepeatableTitles = 5
	for i, row := range s.rows[:c.end] {
		isTitle := i < min(c.start, maxRepeatableTitles) && len(row.Cells) > 0 && row.Cells[0] == strings.Join(row.Cells, "")
		if isTitle && !s.Options.HasNoHeader && len(c.Shape.Header) > 1 || i >= c.start && s.Options.HeaderRows > 1 {
			c.Shape.RepeatableRows = append(c.Shape.RepeatableRows, row.Cells)
		}
	}
}

func (s *Search) selectFallback(width int) Candidate {
	first := s.unscored[0]
	if s.Options.HasNoHeader {
		first.Shape.Header, first.Shape.HeaderLine, first.Shape.Body.Line = s.numberColumns(), 0, first.Shape.HeaderLine
		first.start, first.end, first.width = s.titleCount, first.start, width
		return first
	}
	for _, row := range s.unscored {
		// A header may leave its last few cells blank; a title leaves most of them blank.
		hasOnlyNames := row.wordCount == row.FilledCount && row.FilledCount > 2 && 4*row.FilledCount >= 3*width
		if s.Options.HeaderLine > 0 || hasOnlyNames || row.width >= width && 2*row.FilledCount >= width {
			return row
		}
	}
	return first
}

// numberColumns returns "#1", "#2" and so on for a table without a header. In delimited text,
// a width that under a tenth of the rows have comes from an unquoted separator.
func (s *Search) numberColumns() (names []string) {
	var widths []int
	for _, row := range s.unscored {
		widths = append(widths, len(row.Shape.Header))
	}
	slices.Sort(widths)
	if s.unscored[0].Shape.Separator != "" {
		widths = widths[:len(widths)-len(widths)/10]
	}
	for i := range widths[len(widths)-1] {
		names = append(names, "#"+strconv.Itoa(i+1))
	}
	return names
}

// SelectShape returns the shape of Best, else that of Fallback, else the error for a file without rows.
func (s *Search) SelectShape() (source.Shape, error) {
	shape := s.Best.Shape
	switch {
	case s.Best.Score > 0:
	case s.Fallback.FilledCount > 0:
		shape = s.Fallback.Shape
	case s.Options.HeaderLine > 1 && !s.Options.HasNoHeader:
		return shape, source.Errorf("the file has no header at line %d, which is its layout's header_line", s.Options.HeaderLine)
	default:
		return shape, source.NewEmptyError()
	}
	shape.IsGrid = true
	return shape, nil
}
