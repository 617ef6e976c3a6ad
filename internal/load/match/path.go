// Package match decides whether a file is for a table, and how it is read: first by its path, then by its header.
package match

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// Matcher matches files against one table. It is safe for concurrent use.
type Matcher struct {
	// Others are the Matchers of the pipeline's tables, which may read other sheets of a workbook.
	Others []*Matcher

	table          *pipeline.Table
	files, exclude []*pattern.Pattern
	// layoutFiles has the patterns of each layout, and sheet is set if the table's sheet has placeholders.
	layoutFiles [][]*pattern.Pattern
	sheet       *pattern.Pattern
	// headerMatchers has a *row.Matcher for each combination of layouts and placeholders.
	headerMatchers sync.Map
}

// New returns the Matcher of a built table.
func New(t *pipeline.Table) *Matcher {
	m := &Matcher{table: t, files: compileAll(t.Files), exclude: compileAll(t.Exclude)}
	for _, layout := range t.Layouts {
		m.layoutFiles = append(m.layoutFiles, compileAll(layout.Files))
	}
	if sheet, err := pattern.Compile(t.Sheet); err == nil && hasPlaceholders(sheet) {
		m.sheet = sheet
	}
	return m
}

func compileAll(texts []string) (patterns []*pattern.Pattern) {
	for _, text := range texts {
		compiled, _ := pattern.Compile(text) // Build has checked it
		patterns = append(patterns, compiled)
	}
	return patterns
}

func hasPlaceholders(p *pattern.Pattern) bool { return p.HasDate() || len(p.ListColumns()) > 0 }

// Path is a file's location, split as origin.Object has it.
type Path struct{ Root, File, Member string }

// PathMatch is what a file's path says about it.
type PathMatch struct {
	// Values are those of the placeholders, and SenderColumns names those that come from files, in order.
	Values        map[string]string
	SenderColumns []string
	Date          pattern.Date
	// HasDatePlaceholder means that Date is from {as_of}.
	HasDatePlaceholder bool
	// Layouts are those that the file may have.
	Layouts []pipeline.Layout

	path Path
	// directoryValues are those of the directories such as region=north, by column.
	directoryValues map[string]string
}

func (pm *PathMatch) addFirst(patterns []*pattern.Pattern, p Path) bool {
	for _, candidate := range patterns {
		if found, matches := candidate.MatchFile(p.File, p.Member); matches {
			for _, name := range candidate.ListColumns() {
				if !slices.Contains(pm.SenderColumns, name) {
					pm.SenderColumns = append(pm.SenderColumns, name)
				}
			}
			pm.add(found)
			return true
		}
	}
	return false
}

func (pm *PathMatch) add(found pattern.Match) {
	if len(found.Values) > 0 {
		values := maps.Clone(found.Values)
		maps.Copy(values, pm.Values)
		pm.Values = values
	}
	if found.Date.Text != "" && !pm.HasDatePlaceholder {
		pm.Date, pm.HasDatePlaceholder = found.Date, true
	}
}

func (p Path) relative() string { return strings.TrimPrefix(p.File, strings.TrimSuffix(p.Root, "/")) }

// IsExcluded reports whether an exclude pattern matches the part of a path below its root, or an absolute one all of it.
func (m *Matcher) IsExcluded(p Path) bool {
	if strings.HasPrefix(p.File, UploadScheme) {
		return false
	}
	for i, excluded := range m.exclude {
		file := p.relative()
		if path.IsAbs(m.table.Exclude[i]) {
			file = p.File
		}
		if _, matches := excluded.MatchFile(file, p.Member); matches {
			return true
		}
	}
	return false
}

// Selects reports whether the table's files patterns, if it has any, select a path.
func (m *Matcher) Selects(p Path) bool {
	if upload, isUpload := ParseUploadPath(p.File); isUpload {
		return m.selectsUpload(upload)
	}
	return len(m.files) == 0 || slices.ContainsFunc(m.files, func(candidate *pattern.Pattern) bool {
		_, matches := candidate.MatchFile(p.File, p.Member)
		return matches
	})
}

// NeedsPlaceholders reports whether a file that no pattern selects would lack values or a date.
func (m *Matcher) NeedsPlaceholders() bool { return slices.ContainsFunc(m.files, hasPlaceholders) }

// MatchPath returns the placeholders, the date and the possible layouts of a file.
func (m *Matcher) MatchPath(p Path) PathMatch {
	if upload, isUpload := ParseUploadPath(p.File); isUpload {
		pm := m.MatchUpload(upload)
		pm.path = p
		return pm
	}
	pm := PathMatch{path: p, directoryValues: m.parseDirectoryValues(p)}
	pm.addFirst(m.files, p)
	var general []pipeline.Layout
	for i, layout := range m.table.Layouts {
		if len(layout.Files) == 0 {
			general = append(general, layout)
		} else if pm.addFirst(m.layoutFiles[i], p) {
			pm.Layouts = append(pm.Layouts, layout)
		}
	}
	if pm.Layouts == nil {
		pm.Layouts = general
	}
	if pm.Layouts == nil {
		pm.Layouts = []pipeline.Layout{{Name: row.OwnNames}}
	}
	if !pm.HasDatePlaceholder {
		pm.Date = pattern.FindDate(strings.TrimPrefix(path.Join(p.relative(), p.Member), "/"))
	}
	return pm
}

// RemoveDate returns a path below its root, without its date.
func (m *Matcher) RemoveDate(p Path) string {
	return strings.ReplaceAll(path.Join(p.relative(), p.Member), m.MatchPath(p).Date.Text, "")
}

// parseDirectoryValues returns the values that Hive-style directories give to input columns.
func (m *Matcher) parseDirectoryValues(p Path) map[string]string {
	const nullValue = "__HIVE_DEFAULT_PARTITION__"
	values := map[string]string{}
	for directory := range strings.SplitSeq(path.Dir(path.Join(p.File, p.Member)), "/") {
		name, value, _ := strings.Cut(directory, "=")
		if value == "" || value == nullValue {
			continue
		}
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		for _, column := range m.table.Inputs() {
			if slices.ContainsFunc(append([]string{column.Name}, column.From...), func(header string) bool { return row.IsSameHeader(header, name) }) {
				values[column.Name] = value
			}
		}
	}
	return values
}

// IsSelectedByPattern reports whether a files pattern of the table or of one of its layouts matches a path
// that is not a ready marker.
func (m *Matcher) IsSelectedByPattern(p Path) bool {
	isMarker, _ := path.Match(m.table.ReadyMarker, path.Base(p.File))
	return !isMarker && new(PathMatch).addFirst(slices.Concat(m.files, slices.Concat(m.layoutFiles...)), p)
}

// MatchSheet adds the placeholders in the name of a sheet, and reports whether the table's sheet selects it.
func (m *Matcher) MatchSheet(pm PathMatch, sheet string) (PathMatch, bool) {
	if m.sheet == nil || sheet == "" {
		return pm, true
	}
	found, matches := m.sheet.MatchText(sheet)
	pm.add(found)
	return pm, matches
}

// formatSender names a file's sender: by its placeholders, or else by its layout if that has files.
func formatSender(pm PathMatch, values map[string]string, layout pipeline.Layout) string {
	var parts []string
	for _, name := range pm.SenderColumns {
		parts = append(parts, cmp.Or(values[name], pm.Values[name]))
	}
	if parts == nil && len(layout.Files) > 0 {
		return layout.Name
	}
	return strings.Join(parts, "/")
}

// ParseLocation is the inverse of origin.Object.Location, for a path that is valid UTF-8.
func ParseLocation(root, location string) Path {
	for i := range len(location) {
		if location[i] == '/' && i >= len(root) && source.IsZip(location[:i]) && origin.ParseAddress(location[:i]).Path != "" {
			return Path{Root: root, File: location[:i], Member: location[i+1:]}
		}
	}
	return Path{Root: root, File: location}
}
