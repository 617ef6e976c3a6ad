package infer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// sender is the inputs of a table that share their conventions: those with the same
// placeholder values or, without placeholders, those whose paths differ only in their date and numbers.
type sender struct {
	name   string
	inputs []*input
	// dateOrder and decimal are what its layout declares.
	dateOrder, decimal convention
	language           pipeline.Language
	unfitLanguages     uint16
	// isNameDayFirst is the order of the dates in its paths.
	isNameDayFirst bool
	// reversed marks the columns whose ambiguous values are read day first, or with a decimal comma.
	reversed map[*column]bool
}

// span is the part of a path that a placeholder matches. Its segment indexes the directories and then the stem.
type span struct {
	column              *column
	segment, start, end int
	// isPartition marks the value in a directory such as region=north, which a run finds without a placeholder.
	isPartition bool
}

const senderColumn, sheetColumn = "sender", "sheet"

// findSenders adds a column for each part of the paths that names a sender, and groups the inputs by those.
func (t *table) findSenders() {
	t.addDirectoryPlaceholders()
	t.addNamePlaceholder()
	byName := map[string]*sender{}
	for _, in := range t.inputs {
		name := strings.Join(mapSlice(in.spans, func(s span) string { return in.values[s.column] }), "/")
		if name == "" {
			name = strings.Trim(in.path.joinNamedDirectories()+"/"+in.path.getSubject(), "/")
		}
		if byName[name] == nil {
			byName[name] = &sender{name: name, reversed: map[*column]bool{}}
			t.senders = append(t.senders, byName[name])
		}
		in.sender, byName[name].inputs = byName[name], append(byName[name].inputs, in)
	}
	if t.inputs[0].sheetGroup == allSheets {
		t.sheet = t.addPlaceholder(sheetColumn, "the name of the sheet", mapSlice(t.inputs, func(in *input) string { return in.sheet }))
	}
}

// addPlaceholder adds a text column that has values[i] in each row of t.inputs[i].
func (t *table) addPlaceholder(name, remark string, values []string) *column {
	c := &column{remark: remark, filledCount: t.rowCount}
	c.Name, c.Type = t.columnNames.claim(name), pipeline.Text
	for i, in := range t.inputs {
		in.values[c] = values[i]
	}
	t.columns, t.placeholders = slices.Insert(t.columns, len(t.placeholders), c), append(t.placeholders, c)
	return c
}

func (t *table) addPathPlaceholder(name, remark string, spans []span) *column {
	values := make([]string, len(spans))
	for i, s := range spans {
		p := t.inputs[i].path
		values[i] = append(slices.Clip(p.directories), p.stem)[s.segment][s.start:s.end]
	}
	c := t.addPlaceholder(name, remark, values)
	for i, in := range t.inputs {
		spans[i].column = c
		in.spans = append(in.spans, spans[i])
	}
	return c
}

// addDirectoryPlaceholders takes each level of directories whose names differ, and each Hive partition such as region=north.
func (t *table) addDirectoryPlaceholders() {
	for level, isLast := 0, false; !isLast; level++ {
		var spans []span
		names, partitions := map[string]bool{}, map[string]bool{}
		for _, in := range t.inputs {
			// A file that is less deep than others belongs to the directory that it is in.
			indexes := append([]int{0}, in.path.listNamedDirectories()...)
			isLast = isLast || level+1 >= len(indexes)
			s := span{segment: indexes[min(level+1, len(indexes)-1)]}
			if slices.ContainsFunc(in.spans, func(other span) bool { return other.segment == s.segment }) {
				return
			}
			name := in.path.directories[s.segment]
			if s.end = len(name); source.IsZip(name) {
				s.end -= len(".zip")
			}
			partition, value, _ := strings.Cut(name[:s.end], "=")
			if value == "" {
				partition = ""
			} else {
				s.start, s.isPartition = len(partition)+len("="), true
			}
			spans, names[name], partitions[partition] = append(spans, s), true, true
		}
		switch first := t.inputs[0].path.directories[spans[0].segment]; {
		case len(partitions) == 1 && !partitions[""] && !isLast:
			name := first[:spans[0].start-len("=")]
			if c := t.addPathPlaceholder(toIdentifier(name, "partition"), "from the directory's name", spans); c.Name != name {
				c.From = []string{name}
			}
		case len(names) > 1:
			for i := range spans {
				spans[i].start, spans[i].isPartition = 0, false
			}
			t.addPathPlaceholder(senderColumn, "a guess: each directory is one sender", spans)
		}
	}
}

var nameWord = regexp.MustCompile(`[^ _.()\x00-]+`)

// addNamePlaceholder takes the words in which the files' names differ, as in acme_2026-11-01.csv or stock_acme.csv.
func (t *table) addNamePlaceholder() {
	// The words that may name a sender, and their byte ranges in each stem.
	words, ranges := make([][]string, len(t.inputs)), make([][][]int, len(t.inputs))
	for i, in := range t.inputs {
		for _, r := range nameWord.FindAllStringIndex(in.path.stem, -1) {
			word := in.path.stem[r[0]:r[1]]
			letters := strings.ToLower(digitRun.ReplaceAllString(word, ""))
			// A number before the date is a shop's, and any other is a serial number.
			precedesDate := strings.Contains(in.path.stem[r[1]:], dateMark)
			if !precedesDate && !in.path.isDated() {
				word = strings.TrimRight(word, "0123456789")
			}
			if (letters != "" || precedesDate) && !slices.Contains(versionWords, letters) {
				words[i], ranges[i] = append(words[i], word), append(ranges[i], []int{r[0], r[0] + len(word)})
			}
		}
	}
	prefixCount, suffixCount := len(words[0]), len(words[0])
	for _, other := range words {
		prefixCount = min(prefixCount, countCommonPrefix(words[0], other))
		suffixCount = min(suffixCount, countCommonPrefix(reverse(words[0]), reverse(other)))
	}
	var spans []span
	// Two names in one directory are two senders if they differ in a letter, or have the same date.
	firstNames, hasSeveral := map[string]string{}, false
	for i, in := range t.inputs {
		if prefixCount+suffixCount >= len(words[i]) {
			return
		}
		s := span{segment: len(in.path.directories), start: ranges[i][prefixCount][0], end: ranges[i][len(words[i])-suffixCount-1][1]}
		name, directories := strings.ToLower(in.path.stem[s.start:s.end]), in.path.joinNamedDirectories()
		if strings.Contains(name, dateMark) {
			return
		}
		for scope, value := range map[string]string{directories: digitRun.ReplaceAllString(name, "0"), directories + dateMark + in.path.date.Text: name} {
			if first, found := firstNames[scope]; !found {
				firstNames[scope] = value
			} else if first != value {
				hasSeveral = true
			}
		}
		spans = append(spans, s)
	}
	if hasSeveral {
		t.addPathPlaceholder(senderColumn, "a guess: this part of a file's name is its sender", spans)
	}
}

func reverse(words []string) []string {
	reversed := slices.Clone(words)
	slices.Reverse(reversed)
	return reversed
}
