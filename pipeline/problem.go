package pipeline

import (
	"fmt"
	"strings"
)

// Problem is one mistake in a definition.
type Problem struct {
	// Path leads to the mistake, as in "tables.orders.columns.total.type".
	Path    string
	Message string
	// File, Line and Column are known for a definition that came from YAML.
	File         string
	Line, Column int
}

func (p Problem) String() string {
	var parts []string
	if p.File != "" {
		parts = append(parts, fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column))
	}
	if p.Path != "" {
		parts = append(parts, p.Path)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems is the error of Build, Parse and Spec.Values. It prints one line for each.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, problem := range ps {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) add(at path, format string, args ...any) {
	*ps = append(*ps, Problem{Path: string(at), Message: fmt.Sprintf(format, args...)})
}

// path names a place in a definition by the keys that lead there in its YAML form.
type path string

func (p path) to(keys ...string) path {
	return path(strings.TrimPrefix(string(p)+"."+strings.Join(keys, "."), "."))
}

func (p path) index(i int) path { return path(fmt.Sprintf("%s[%d]", p, i)) }

func (p path) parent() path { return p[:max(0, strings.LastIndexAny(string(p), ".["))] }

func each[Item any](items []Item, text func(Item) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}
