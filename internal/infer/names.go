package infer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/waybill-etl/waybill/pipeline"
)

// maxNameBytes leaves room within PostgreSQL's 63 bytes for a number, and for _orphans.
const maxNameBytes = 50

var (
	symbols   = strings.NewReplacer("%", " percent ", "#", " number ")
	accents   = regexp.MustCompile(`([A-Za-z])\pM+`)
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	nonWord   = regexp.MustCompile(`[^\pL\pN\pM]+`)
)

func toSnakeCase(text string) string {
	text = norm.NFC.String(accents.ReplaceAllString(norm.NFKD.String(symbols.Replace(text)), "$1"))
	text = strings.ToLower(camelHump.ReplaceAllString(text, "$1$3 $2$4"))
	return strings.Trim(nonWord.ReplaceAllString(text, "_"), "_")
}

// toIdentifier makes a name in snake case. noun stands in for a text without letters, and before a digit.
func toIdentifier(text, noun string) string {
	if text = toSnakeCase(text); text == "" || isDigit(text[0]) {
		text = noun + "_" + text
	}
	return strings.TrimRight(strings.ToValidUTF8(text[:min(len(text), maxNameBytes)], ""), "_")
}

// namespace holds the names that are taken.
type namespace map[string]bool

// claim takes name, with a number if it is taken already.
func (n namespace) claim(name string) string {
	free := name
	for i := 2; n[free]; i++ {
		free = name + "_" + strconv.Itoa(i)
	}
	n[free] = true
	return free
}

// claimTable takes a table's name, and those of its history view and function.
func (n namespace) claimTable(name string) string {
	free := n.claim(name)
	for n[free+"_history"] || n[free+"_as_of"] {
		free = n.claim(name)
	}
	n[free+"_history"], n[free+"_as_of"] = true, true
	return free
}

// nameColumns names each column after its first header.
func (t *table) nameColumns() {
	// These are PostgreSQL's own columns. Waybill's start with _, which no identifier does.
	t.columnNames = namespace{"tableoid": true, "xmin": true, "cmin": true, "xmax": true, "cmax": true, "ctid": true}
	for _, c := range t.columns {
		name := toIdentifier(cmp.Or(c.first.header, strconv.Itoa(c.first.index+1)), "column")
		if name == pipeline.AsOf && t.hasDatedInput() {
			name = "given_" + name
		}
		c.Name = t.columnNames.claim(name)
	}
}

// renameReservedColumns renames the columns whose names Waybill needs for its own.
func (t *table) renameReservedColumns() {
	var reserved []string
	if t.key != nil && len(t.references) > 0 {
		reserved = append(reserved, pipeline.ReasonColumn, pipeline.FirstSeenColumn, pipeline.RawColumn)
	}
	if t.key != nil {
		reserved = append(reserved, "valid_from", "valid_to")
	}
	if t.completeFor != nil {
		reserved = append(reserved, "removed_at")
	}
	for _, c := range t.columns {
		if c.first != nil && slices.Contains(reserved, c.Name) {
			c.Name = t.columnNames.claim("given_" + c.Name)
		}
	}
}

// suggestName returns the table's sheet, or what its files' names have in common, or else their directory.
func (t *table) suggestName() string {
	first := t.inputs[0]
	if t.sheetName != "" && !isGenericSubject(toSnakeCase(digitRun.ReplaceAllString(t.sheetName, ""))) {
		return toIdentifier(t.sheetName, "sheet")
	}
	if first.recordPath != "" {
		return toIdentifier(first.recordPath, "records")
	}
	common, directories := first.listNameWords(), first.path.directories
	for _, in := range t.inputs {
		words := in.listNameWords()
		common = slices.DeleteFunc(common, func(word string) bool { return !slices.Contains(words, word) })
		directories = directories[:max(1, countCommonPrefix(directories, in.path.directories))]
	}
	if len(common) == 0 || len(directories) > 1 && isGenericSubject(strings.Join(common, "_")) {
		named := slices.DeleteFunc(append([]int{0}, first.path.listNamedDirectories()...), func(i int) bool { return i >= len(directories) })
		directory := directories[named[len(named)-1]]
		if len(directories) == 1 && slices.ContainsFunc(first.path.listSubjectWords(), isEntityWord) {
			directory = first.path.getSubject()
		}
		return toIdentifier(strings.TrimSuffix(directory, ".zip"), "data")
	}
	return toIdentifier(strings.Join(common, "_"), "data")
}

// listNameWords returns the words of the file's name, without its date and final number.
func (in *input) listNameWords() []string {
	words := splitWords(toSnakeCase(trimSerial(strings.ReplaceAll(in.path.stem, dateMark, " "))))
	return slices.DeleteFunc(words, func(word string) bool { return word == "" || word == "part" })
}

// plainName is what can name both a schema and a directory.
var plainName = regexp.MustCompile(`^\w+$`)

func suggestPipelineName(tables []*table) string {
	name := tables[0].name
	if len(tables) > 1 {
		name = toIdentifier(tables[0].inputs[0].path.directories[0], "data")
	}
	if !plainName.MatchString(name) || slices.Contains([]string{"waybill", "public", "information_schema"}, name) || strings.HasPrefix(name, "pg_") {
		return "imports"
	}
	return name
}
