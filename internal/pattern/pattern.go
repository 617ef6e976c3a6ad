// Package pattern matches file paths and sheet names against globs with
// placeholders, such as "{supplier}/stock_{as_of}.{csv,xlsx}", and finds the
// date in a path. It does no I/O.
package pattern

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// datePlaceholder is the name of the placeholder that matches a date.
const datePlaceholder = "as_of"

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	// alternatives has one token sequence for each combination of {a,b} choices.
	alternatives [][]token
	columns      []string
	hasDate      bool
	extension    string
}

// Match is what the placeholders of a pattern matched.
type Match struct {
	// Values holds each column's text, in the path's letter case. It is nil if the pattern has no column.
	Values map[string]string
	Date   Date
}

// Compile parses a pattern. Its error does not repeat text.
func Compile(text string) (*Pattern, error) {
	if text == "" {
		return nil, errors.New("the pattern is empty")
	}
	expansions, err := expandAlternatives(text)
	if err != nil {
		return nil, err
	}
	p := &Pattern{extension: path.Ext(text)}
	var firstNames []string
	for i, expansion := range expansions {
		tokens, err := tokenize(expansion)
		if err != nil {
			return nil, err
		}
		names := listPlaceholders(tokens)
		if i == 0 {
			firstNames = names
		} else if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(firstNames))) {
			return nil, fmt.Errorf("the alternatives %q and %q have different placeholders", expansions[0], expansion)
		}
		p.alternatives = append(p.alternatives, tokens)
	}
	for _, name := range firstNames {
		if name == datePlaceholder {
			p.hasDate = true
		} else {
			p.columns = append(p.columns, name)
		}
	}
	return p, nil
}

// listPlaceholders returns the distinct placeholder names in order.
func listPlaceholders(tokens []token) []string {
	var names []string
	for _, t := range tokens {
		if t.isPlaceholder() && !slices.Contains(names, t.text) {
			names = append(names, t.text)
		}
	}
	return names
}

// ListColumns returns the distinct placeholders other than as_of, in order.
func (p *Pattern) ListColumns() []string { return slices.Clone(p.columns) }

// HasDate reports whether the pattern has {as_of}.
func (p *Pattern) HasDate() bool { return p.hasDate }

// MatchFile matches a file, or a member of a zip archive, in any letter case.
// A relative pattern is matched against the fewest trailing path segments that
// satisfy it. A suffix for gzip or OpenPGP is optional in the pattern.
func (p *Pattern) MatchFile(filePath, member string) (Match, bool) {
	if plainPath, plainMember := TrimEncryption(filePath), TrimEncryption(member); len(plainPath)+len(plainMember) < len(filePath)+len(member) {
		if match, ok := p.matchFile(plainPath, plainMember); ok {
			return match, true
		}
	}
	return p.matchFile(filePath, member)
}

// TrimEncryption returns name without a final .pgp, .gpg or .asc, in any letter case.
func TrimEncryption(name string) string {
	for _, extension := range [...]string{".pgp", ".gpg", ".asc"} {
		if stem, found := cutExtension(name, extension); found {
			return stem
		}
	}
	return name
}

func (p *Pattern) matchFile(filePath, member string) (Match, bool) {
	filePath = filepath.ToSlash(filePath)
	names := []string{filePath}
	if member != "" {
		// The archive's directory comes first, so that "{supplier}/*.csv" does not capture the archive's name.
		names = []string{path.Join(path.Dir(filePath), member), filePath + "/" + member, filePath}
	} else if stem, isZip := cutExtension(filePath, ".zip"); isZip {
		// An archive whose members cannot be listed must match the table that they
		// were probably for, so that it is held and not ignored.
		names = []string{stem, stem + p.extension, filePath}
	}
	for _, name := range names {
		if stem, isGzip := cutExtension(name, ".gz"); isGzip {
			if match, ok := p.matchTrailingSegments(stem); ok {
				return match, true
			}
		}
		if match, ok := p.matchTrailingSegments(name); ok {
			return match, true
		}
	}
	return Match{}, false
}

// MatchText matches the whole of text, in any letter case.
func (p *Pattern) MatchText(text string) (Match, bool) {
	for _, tokens := range p.alternatives {
		if m := (matcher{text: text}); m.matchTokens(tokens, 0) {
			return m.buildMatch(), true
		}
	}
	return Match{}, false
}

func (p *Pattern) matchTrailingSegments(name string) (Match, bool) {
	for end := len(name); end >= 0; {
		end = strings.LastIndexByte(name[:end], '/')
		if match, ok := p.MatchText(name[end+1:]); ok {
			return match, true
		}
	}
	return Match{}, false
}

func cutExtension(name, extension string) (stem string, found bool) {
	start := len(name) - len(extension)
	if start < 0 || !strings.EqualFold(name[start:], extension) {
		return name, false
	}
	return name[:start], true
}
