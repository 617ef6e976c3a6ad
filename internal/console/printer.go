// Package console prints runs, query results and progress to a terminal.
package console

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/waybill-etl/waybill/internal/report/summary"
)

// pageWidth is the number of columns that a run's summary must fit in.
const pageWidth = 100

// EscapeText makes text from data safe to print: control codes, newlines, bidi
// overrides and invalid UTF-8 are replaced with escapes.
func EscapeText(text string) string { return summary.EscapeControlCodes(text) }

// Printer writes to a terminal, a file or a pipe.
type Printer struct {
	w      io.Writer
	colour bool
	// workingDirectory is "" if it is unknown.
	workingDirectory string
}

// New returns a Printer that uses colour only on a terminal, and not if NO_COLOR is set.
func New(w io.Writer) *Printer {
	workingDirectory, _ := os.Getwd()
	return &Printer{w: w, colour: isTerminal(w) && os.Getenv("NO_COLOR") == "", workingDirectory: workingDirectory}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// style is an ANSI rendition code.
type style string

const (
	plain style = ""
	bold  style = "1"
	faint style = "2"
)

var toneStyles = map[summary.Tone]style{summary.Good: "1;32", summary.Warning: "1;33", summary.Bad: "1;31", summary.Neutral: bold}

func (p *Printer) applyStyle(s style, text string) string {
	if !p.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *Printer) printLine(text string) { _, _ = fmt.Fprintln(p.w, text) }

func (p *Printer) printHeading(s style, text string) {
	p.printLine("")
	p.printLine(p.applyStyle(s, EscapeText(text)))
}

// formatPath shortens and escapes a path.
func (p *Printer) formatPath(path string) string { return EscapeText(p.shortenPath(path)) }

// shortenPath makes a path relative to the working directory if that is shorter.
func (p *Printer) shortenPath(path string) string {
	if relative, err := filepath.Rel(p.workingDirectory, path); err == nil && filepath.IsAbs(path) && len(relative) < len(path) {
		return relative
	}
	return path
}
