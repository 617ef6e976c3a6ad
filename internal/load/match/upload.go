package match

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// UploadScheme starts the location of a file that came through the console.
const UploadScheme = "upload://"

// UploadPath is the location of an upload. It fixes the file's table and sender, whatever its name and its cells say.
type UploadPath struct{ Table, Sender, Name string }

// String returns upload://TABLE/SENDER/NAME, or upload://TABLE/NAME if there is no sender.
func (u UploadPath) String() string {
	// A directory named *.zip would be taken for an archive.
	escape := func(segment string) string { return strings.ReplaceAll(url.PathEscape(segment), ".", "%2E") + "/" }
	if u.Sender == "" {
		return UploadScheme + escape(u.Table) + u.Name
	}
	return UploadScheme + escape(u.Table) + escape(u.Sender) + u.Name
}

// ParseUploadPath is the inverse of UploadPath.String. It returns false for any other location.
func ParseUploadPath(location string) (u UploadPath, isUpload bool) {
	rest, isUpload := strings.CutPrefix(location, UploadScheme)
	if !isUpload {
		return u, false
	}
	segments := strings.Split(rest, "/")
	// String has escaped both.
	u.Table, _ = url.PathUnescape(segments[0])
	if u.Name = segments[len(segments)-1]; len(segments) > 2 {
		u.Sender, _ = url.PathUnescape(segments[1])
	}
	return u, true
}

// listPlaceholderPatterns returns the patterns of the table and its layouts that have a placeholder for a column.
func (m *Matcher) listPlaceholderPatterns() []*pattern.Pattern {
	return slices.DeleteFunc(slices.Concat(m.files, slices.Concat(m.layoutFiles...)), func(p *pattern.Pattern) bool { return len(p.ListColumns()) == 0 })
}

// resolveSender returns the columns that a sender's name fills, with their values: the placeholders or else the complete_for
// columns. Where a layout names the sender, it returns that as the only layout, with its constants for key columns.
func (m *Matcher) resolveSender(sender string) (pm PathMatch, err error) {
	patterns := m.listPlaceholderPatterns()
	layoutIndex := slices.IndexFunc(m.table.Layouts, func(l pipeline.Layout) bool { return l.Name == sender && len(l.Files) > 0 })
	switch {
	case len(patterns) > 0:
		pm.SenderColumns = patterns[0].ListColumns()
		if slices.ContainsFunc(patterns, func(p *pattern.Pattern) bool { return !slices.Equal(p.ListColumns(), pm.SenderColumns) }) {
			return pm, errors.New("its files patterns have different placeholders, so a sender's name does not say which columns it fills")
		}
	case sender == "":
		return pm, nil
	case layoutIndex >= 0:
		t := table.Table{Table: m.table}
		pm = PathMatch{Layouts: m.table.Layouts[layoutIndex : layoutIndex+1], Values: maps.Clone(m.table.Layouts[layoutIndex].Constants)}
		maps.DeleteFunc(pm.Values, func(name, _ string) bool { return !t.Keys().Has(name) || t.IsComplete() && !t.Groups().Has(name) })
		return pm, nil
	default:
		pm.SenderColumns = slices.DeleteFunc(slices.Clone(table.Table{Table: m.table}.Groups()), func(name string) bool { return name == pipeline.AsOf })
		if len(pm.SenderColumns) == 0 {
			return pm, fmt.Errorf("nothing in it identifies the sender %q; name the sender's column with a placeholder in files, or in complete_for", sender)
		}
	}
	values := strings.SplitN(sender, "/", len(pm.SenderColumns))
	if len(values) < len(pm.SenderColumns) || slices.Contains(values, "") {
		return pm, fmt.Errorf("it needs a sender, written as %s", strings.ToUpper(strings.Join(pm.SenderColumns, "/")))
	}
	pm.Values = map[string]string{}
	for i, name := range pm.SenderColumns {
		pm.Values[name] = values[i]
	}
	return pm, nil
}

// CheckUpload returns why the table takes no upload from a sender, or nil. sender may be empty where paths name none.
func (m *Matcher) CheckUpload(sender string) error {
	if m.table.Mode != pipeline.Upsert && m.table.Mode != pipeline.Append {
		return errors.New("it holds only the files of its last run, so an upload would drop all other rows; give it a key, or mode: append")
	}
	pm, err := m.resolveSender(sender)
	if err != nil {
		return err
	}
	for _, name := range pm.SenderColumns {
		column, _ := m.table.Column(name)
		if column.SQL != "" || column.Template != "" {
			return fmt.Errorf("the sender's column %s is computed from cells", name)
		}
		for _, layout := range m.table.Layouts {
			if value, err := row.Canonical(m.table, layout.Name, column, row.Settings{}, source.Cell{Text: []byte(pm.Values[name])}); err != nil {
				return fmt.Errorf("the sender gives %s the value %q, which %w", name, pm.Values[name], err)
			} else if value != pm.Values[name] {
				return fmt.Errorf("it stores the %s %q as %q; name the sender so", name, pm.Values[name], value)
			}
		}
	}
	return nil
}

// CheckIsolation is CheckUpload, and also fails if an upload from sender could overwrite or remove another sender's rows.
func (m *Matcher) CheckIsolation(sender string) error {
	if err := m.CheckUpload(sender); err != nil {
		return err
	}
	pm, _ := m.resolveSender(sender)
	t := table.Table{Table: m.table}
	if t.Keyed() && len(pm.SenderColumns) == 0 && !m.hasDistinctConstants(pm) {
		return errors.New("its sender is a layout, so a file could overwrite another sender's rows; give each layout its own constant " +
			"for a column of the key and of complete_for, or put a placeholder for that column in files")
	}
	for _, name := range pm.SenderColumns {
		switch {
		case t.Keyed() && !t.Keys().Has(name):
			return fmt.Errorf("its key lacks the sender's column %s, so a file could overwrite another sender's rows", name)
		case t.IsComplete() && !t.Groups().Has(name):
			return fmt.Errorf("its complete_for lacks the sender's column %s, so a file would remove other senders' rows", name)
		}
	}
	return nil
}

// hasDistinctConstants reports whether every layout but that of pm has another constant for one of the columns of pm.Values.
func (m *Matcher) hasDistinctConstants(pm PathMatch) bool {
	return len(pm.Values) > 0 && !slices.ContainsFunc(m.table.Layouts, func(other pipeline.Layout) bool {
		for name, value := range pm.Values {
			if other.Constants[name] != "" && !strings.EqualFold(other.Constants[name], value) {
				return false
			}
		}
		return other.Name != pm.Layouts[0].Name
	})
}

// MatchUpload is MatchPath for an upload. Its layouts are those that its name would have in the sender's
// directory or, if the name selects none, those of a file that is named as the patterns expect.
func (m *Matcher) MatchUpload(u UploadPath) PathMatch {
	pinned, _ := m.resolveSender(u.Sender) // Selects has checked it
	var examples []string
	for _, p := range slices.Concat(m.listPlaceholderPatterns(), m.files) {
		examples = append(examples, p.BuildExamples(pinned.Values)...)
	}
	directory, _ := path.Split(append(examples, "")[0])
	pm := m.MatchPath(Path{Root: "/" + directory, File: "/" + directory + u.Name})
	if !strings.Contains(u.Name, pm.Date.Text) {
		pm.Date, pm.HasDatePlaceholder = pattern.FindDate(u.Name), false
	}
	namesOtherSender := len(pm.Values) > 0 && !maps.EqualFunc(pm.Values, pinned.Values, strings.EqualFold)
	if len(examples) > 0 && (namesOtherSender || len(pm.Layouts[0].Files) == 0) {
		pm.Layouts = m.MatchPath(Path{File: "/" + strings.TrimSuffix(examples[0], path.Ext(examples[0])) + path.Ext(u.Name)}).Layouts
	}
	if pm.Values, pm.SenderColumns = pinned.Values, pinned.SenderColumns; pinned.Layouts != nil {
		pm.Layouts = pinned.Layouts
	}
	return pm
}

// selectsUpload reports whether an upload is for the table, and its sender still fits the definition.
func (m *Matcher) selectsUpload(u UploadPath) bool {
	_, err := m.resolveSender(u.Sender)
	return u.Table == m.table.Name && err == nil
}
