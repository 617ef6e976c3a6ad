package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sampleRow is one of the first non-blank rows of a file, with trimmed cells.
type sampleRow struct {
	line  int
	cells []string
}

func (r sampleRow) getCell(index int) string {
	if index < len(r.cells) {
		return r.cells[index]
	}
	return ""
}

func (r sampleRow) listFilled() []string {
	return slices.DeleteFunc(slices.Clone(r.cells), func(text string) bool { return text == "" })
}

// measureWidth counts the cells up to the last filled one.
func (r sampleRow) measureWidth() int {
	width := len(r.cells)
	for width > 0 && r.cells[width-1] == "" {
		width--
	}
	return width
}

// headerRange locates a header: it starts at rows[index] and has rowCount rows. With a rowCount of 0, the data starts there.
type headerRange struct{ index, rowCount int }

// maxHeaderRows and maxTitleRows bound the search of detectHeader.
const maxHeaderRows, maxTitleRows = 3, 30

// headerDetector compares each row with the values below it. In doubt a row stays data, since that loses nothing.
type headerDetector struct {
	rows  []sampleRow
	width int
	// classes has, for each cell, "" for a blank or a null marker, wordClass, a kind such as "numbers", or the shape of a code.
	classes [][]string
}

const wordClass = "word"

// detectHeader finds the header among the first rows of a file, of which there is at least one.
func detectHeader(rows []sampleRow) headerRange {
	d := headerDetector{rows: rows, width: findTableWidth(rows)}
	classifier := newClassifier()
	for _, row := range rows {
		d.classes = append(d.classes, mapSlice(row.cells, classifier.classifyCell))
	}
	first := 0
	for first < min(len(rows)-1, maxTitleRows) && d.isTitle(first) {
		first++
	}
	if d.isData(first) {
		// A header that names only a few of the columns looks like a title.
		if above := first - 1; above >= 0 && d.isAdjacent(above) && len(rows[above].listFilled()) > 1 && !d.isLabelled(above) && !d.isData(above) {
			return headerRange{above, 1}
		}
		for first > 0 && d.isAdjacent(first-1) && d.isSparseData(first-1) {
			first--
		}
		return headerRange{first, 0}
	}
	header := headerRange{first, 1}
	if above := first - 1; above >= 0 && d.isAdjacent(above) && rows[above].measureWidth() > 1 && !d.isLabelled(above) && !d.namesAllColumns(first) {
		header = headerRange{above, 2}
	}
	for header.rowCount < maxHeaderRows && d.continuesHeader(header.index+header.rowCount) {
		header.rowCount++
	}
	return header
}

// findTableWidth returns the width that accounts for the most cells.
func findTableWidth(rows []sampleRow) (width int) {
	counts := map[int]int{}
	for _, row := range rows {
		w := row.measureWidth()
		if counts[w]++; counts[w]*w > counts[width]*width {
			width = w
		}
	}
	return width
}

var (
	digitRun  = regexp.MustCompile(`[0-9]+`)
	letterRun = regexp.MustCompile(`\pL+`)
)

func (c *classifier) classifyCell(text string) string {
	if text == "" || slices.Contains(nullMarkers[:], text) {
		return ""
	}
	switch kind, traits := c.classify(text, false); {
	case traits.has(padded):
		return kindNames[isNumber]
	case kind == isBoolean && len(text) < len("true"):
		// "No", "N" and "Y" are common headers.
		return wordClass
	case kind != isText:
		return kindNames[kind]
	case strings.Contains(text, "@"):
		return "@"
	case digitRun.MatchString(text):
		return digitRun.ReplaceAllString(letterRun.ReplaceAllString(strings.Join(strings.Fields(text), " "), "A"), "9")
	}
	return wordClass
}

func (d *headerDetector) getClass(index, column int) string {
	if column < len(d.classes[index]) {
		return d.classes[index][column]
	}
	return ""
}

// rowVotes counts the columns in which a row differs from the values below it, and those in which it resembles them.
type rowVotes struct{ header, data int }

func (d *headerDetector) countVotes(index int) (votes rowVotes) {
	isRepetition := make([]bool, len(d.rows))
	for below := index + 1; below < len(d.rows); below++ {
		isRepetition[below] = d.repeatsHeader(index, below)
	}
	for column := range d.width {
		class, text := d.getClass(index, column), d.rows[index].getCell(column)
		counts, total, modalClass, isRepeated := map[string]int{}, 0, "", false
		for below := index + 1; below < len(d.rows); below++ {
			other := d.getClass(below, column)
			if other == "" || isRepetition[below] {
				continue
			}
			if counts[other]++; counts[other] > counts[modalClass] || counts[other] == counts[modalClass] && other != wordClass {
				modalClass = other
			}
			total, isRepeated = total+1, isRepeated || d.rows[below].getCell(column) == text
		}
		isTyped := modalClass != wordClass && total > 0 && counts[modalClass]*2 >= total
		switch {
		case class == "":
		case isTyped && class != modalClass && (class == wordClass || slices.Contains(kindNames[:], modalClass) || total > 1 && counts[modalClass] == total):
			votes.header++
		case isTyped && class == modalClass, isRepeated, total == 0 && slices.Contains(kindNames[:], class):
			votes.data++
		}
	}
	return votes
}

// repeatsHeader reports whether a row of words occurs again below, perhaps with further cells.
func (d *headerDetector) repeatsHeader(index, below int) bool {
	names := d.rows[index].listFilled()
	return countCommonPrefix(names, d.rows[below].listFilled()) == len(names) &&
		!slices.ContainsFunc(d.classes[index], func(class string) bool { return class != "" && class != wordClass })
}

func (d *headerDetector) isData(index int) bool {
	votes := d.countVotes(index)
	text := strings.Join(d.rows[index].cells, "")
	// Without letters, only labels such as 2026-01 above columns of other values are a header.
	if digitRun.MatchString(text) && !letterRun.MatchString(text) && (votes.header == 0 || d.width == 1) {
		votes = rowVotes{data: 1}
	}
	return votes.data > 0 && votes.data >= votes.header && !d.hasNumericLabels(index)
}

func (d *headerDetector) isSparseData(index int) bool {
	votes := d.countVotes(index)
	return votes.data > 0 && votes.header == 0 && !d.isLabelled(index)
}

// hasNumericLabels recognises headers such as "Country,2019,2020" and "Size,36,38,40" above other numbers.
func (d *headerDetector) hasNumericLabels(index int) bool {
	var columns []int
	for column, class := range d.classes[index] {
		if class == kindNames[isNumber] {
			columns = append(columns, column)
		}
	}
	parseLabels := func(row sampleRow) []int {
		return mapSlice(columns, func(column int) int {
			if number, err := strconv.Atoi(row.getCell(column)); err == nil {
				return number
			}
			return -1
		})
	}
	isYear := func(number int) bool { return number >= 1900 && number <= 2100 }
	areYears := func(numbers []int) bool { return !slices.ContainsFunc(numbers, func(n int) bool { return !isYear(n) }) }
	isProgression := func(numbers []int) bool {
		for i := 2; i < len(numbers); i++ {
			if numbers[i]-numbers[i-1] != numbers[1]-numbers[0] {
				return false
			}
		}
		return len(numbers) > 2 && numbers[0] >= 0 && numbers[1] > numbers[0]
	}
	labels, below := parseLabels(d.rows[index]), d.rows[index+1:]
	switch {
	case len(labels) == 0:
		return false
	case areYears(labels):
		return !slices.ContainsFunc(below, func(row sampleRow) bool { return areYears(parseLabels(row)) })
	}
	return isProgression(labels) && (columns[0] > 0 || labels[0] == 0) && len(below) > 0 && !isProgression(parseLabels(below[0]))
}

func (d *headerDetector) isAdjacent(index int) bool {
	return d.rows[index+1].line == d.rows[index].line+1
}

// isLabelled recognises a line such as "Supplier:,Acme" or "# exported today".
func (d *headerDetector) isLabelled(index int) bool {
	first := d.rows[index].listFilled()[0]
	return strings.HasSuffix(first, ":") || strings.HasPrefix(first, "# ")
}

func (d *headerDetector) namesAllColumns(index int) bool {
	// An export's index column has no name.
	names := d.rows[index].listFilled()
	return d.rows[index].measureWidth() >= d.width && !slices.Contains(d.rows[index].cells[1:d.width], "") && isDistinct(names)
}

func isDistinct(texts []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(texts)))) == len(texts)
}

// isTitle reports whether a row that has rows below it precedes the table.
func (d *headerDetector) isTitle(index int) bool {
	filledCount := len(d.rows[index].listFilled())
	switch {
	case filledCount >= d.width && d.width > 2, d.width == 1:
		return false
	case d.isLabelled(index):
		return true
	case filledCount*2 <= d.width && (d.width > 2 || d.rows[index].cells[0] != ""):
		return true
	case filledCount >= d.width:
		return false
	}
	// A row with gaps is a title if a whole header follows it.
	next := d.countVotes(index + 1)
	isHeaderNext := d.namesAllColumns(index+1) && d.rows[index+1].cells[0] != "" && next.data == 0 && next.header > 0
	return isHeaderNext && (!d.isAdjacent(index) || next.header > 1 || d.countVotes(index).data > 0)
}

// continuesHeader reports whether a row below a header row holds subheadings or units.
func (d *headerDetector) continuesHeader(index int) bool {
	if index >= len(d.rows)-1 || !d.isAdjacent(index-1) {
		return false
	}
	upper, row, votes := d.rows[index-1], d.rows[index], d.countVotes(index)
	if d.hasNumericLabels(index) {
		return !d.namesAllColumns(index - 1)
	}
	if votes.data > 0 || votes.header == 0 || slices.Equal(upper.cells, row.cells) {
		return false
	}
	fillsGap := false
	for column := 1; column < d.width; column++ {
		fillsGap = fillsGap || upper.getCell(column) == "" && row.getCell(column) != ""
	}
	hasUnits := !slices.ContainsFunc(row.listFilled(), func(text string) bool { return !strings.ContainsAny(text[:1], "([") })
	startsBlank := row.cells[0] == "" && d.rows[index+1].cells[0] != ""
	return hasUnits || startsBlank || votes.header > 1 && (fillsGap || !isDistinct(upper.listFilled()))
}
