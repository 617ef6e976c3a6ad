package infer

import (
	"fmt"
	"strings"
	"unicode"
)

// comments holds remarks on a definition by the path of their key, such as "tables/orders/key".
type comments struct {
	above  map[string][]string
	beside map[string]string
}

func (c comments) addAbove(path, format string, args ...any) {
	c.above[path] = append(c.above[path], fmt.Sprintf(format, args...))
}

// insert puts the comments into YAML that has a key on each line and indents by two.
// goccy/go-yaml's CommentMap misplaces the comment of a flow sequence, as in `key # text: [id]`.
func (c comments) insert(yaml string) string {
	var text strings.Builder
	var keys []string
	for line := range strings.Lines(yaml) {
		line = strings.TrimSuffix(line, "\n")
		rest := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(rest)]
		key, _, _ := strings.Cut(rest, ":")
		keys = append(keys[:min(len(keys), len(indent)/2)], strings.Trim(key, `"`))
		path := strings.Join(keys, "/")
		if len(keys) == 2 && !strings.HasSuffix(text.String(), ":\n") {
			text.WriteString("\n")
		}
		for _, comment := range c.above[path] {
			text.WriteString(indent + "# " + sanitizeComment(comment) + "\n")
		}
		if comment := c.beside[path]; comment != "" {
			line += "  # " + sanitizeComment(comment)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// sanitizeComment keeps a file's name from ending a comment or driving a terminal.
func sanitizeComment(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
