package infer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/internal/source"
)

// dateMark stands for the date in the parts of an inputPath. No path contains it.
const dateMark = "\x00"

// inputPath is a file's path, split into the parts that may name its sender, date and subject.
type inputPath struct {
	// relative is the path below the common root of all inputs, as comments show it.
	relative string
	// directories starts with the root's name. A zip archive is a directory.
	directories     []string
	stem, extension string
	date            pattern.Date
}

// findCommonRoot returns the innermost directory that contains the roots of all objects.
func findCommonRoot(objects []origin.Object) []string {
	root := splitPath(objects[0].Root)
	for _, object := range objects {
		root = root[:countCommonPrefix(root, splitPath(object.Root))]
	}
	return root
}

func splitPath(text string) []string { return strings.Split(strings.TrimSuffix(text, "/"), "/") }

func countCommonPrefix(a, b []string) (count int) {
	for count < min(len(a), len(b)) && strings.EqualFold(a[count], b[count]) {
		count++
	}
	return count
}

func parsePath(object origin.Object, root []string) inputPath {
	segments := splitPath(object.Path + "/" + object.Member)
	p := inputPath{relative: strings.Join(segments[min(len(root), len(segments)-1):], "/")}
	marked := p.relative
	if p.date = pattern.FindDate(marked); p.date.Text != "" {
		start := strings.LastIndex(marked, p.date.Text)
		marked = marked[:start] + dateMark + marked[start+len(p.date.Text):]
	}
	segments = splitPath(path.Base("/"+strings.Join(root, "/")) + "/" + marked)
	name := segments[len(segments)-1]
	if name = source.TrimEncryption(name); source.IsGzip(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	p.directories, p.extension = segments[:len(segments)-1], path.Ext(name)
	p.stem = strings.TrimSuffix(name, p.extension)
	return p
}

// trimSerial returns the stem without a final number. A very short word keeps its digits, as co2 does.
func trimSerial(stem string) string {
	if shortCode.MatchString(stem) {
		return stem
	}
	return serialSuffix.ReplaceAllString(stem, "")
}

var shortCode = regexp.MustCompile(`^\pL{2}\d{1,2}$`)

func (p inputPath) isDated() bool { return p.date.Text != "" }

var (
	yearDirectory  = regexp.MustCompile(`^(?:19|20)\d\d(?:[-_.]?\d\d){0,2}$`)
	monthDirectory = regexp.MustCompile(`^\d\d?$`)
)

// isPeriod reports whether a directory is the year, month or day of the file's date.
func (p inputPath) isPeriod(index int) bool {
	name := p.directories[index]
	return p.isDated() && index > 0 && (yearDirectory.MatchString(name) || monthDirectory.MatchString(name) && p.isPeriod(index-1))
}

// listNamedDirectories returns the indexes of the directories below the root that may name a sender.
func (p inputPath) listNamedDirectories() (indexes []int) {
	for i, name := range p.directories {
		if i > 0 && !p.isPeriod(i) && !strings.Contains(name, dateMark) && !slices.Contains(archiveWords, strings.ToLower(name)) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (p inputPath) joinNamedDirectories() string {
	return strings.Join(mapSlice(p.listNamedDirectories(), func(i int) string { return p.directories[i] }), "/")
}

// listSubjectWords returns the words of the file's name, without numbers, version words and the names of its directories.
func (p inputPath) listSubjectWords() []string {
	split := func(text string) []string { return splitWords(toSnakeCase(digitRun.ReplaceAllString(text, " "))) }
	words := slices.DeleteFunc(split(p.stem), func(word string) bool { return word == "" || slices.Contains(versionWords, word) })
	directoryWords := split(p.joinNamedDirectories())
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(directoryWords, word) && !isEntityWord(word) })
}

func (p inputPath) getSubject() string { return strings.Join(p.listSubjectWords(), "_") }
