package text

import "bytes"

// byteFinder caches the next index of a byte, so that a buffer is searched once and not once per line.
type byteFinder struct {
	target byte
	// target is not in data[start:match], and match is its index or len(data).
	start, match int
}

// findNext returns the first index of the target at or after i, or len(data).
func (f *byteFinder) findNext(data []byte, i int) int {
	if i < f.start || i > f.match {
		f.search(data, i)
	}
	return f.match
}

func (f *byteFinder) search(data []byte, i int) {
	if i < f.start {
		data = data[:f.start]
	} else {
		f.match = len(data)
	}
	f.start = i
	if n := bytes.IndexByte(data[i:], f.target); n >= 0 {
		f.match = i + n
	}
}

func (w *Window) resetFinders() {
	w.lf, w.cr, w.quote = byteFinder{'\n', -1, -1}, byteFinder{'\r', -1, -1}, byteFinder{'"', -1, -1}
}

// FindQuote returns the index of the first double quote at or after i, or len(Data).
func (w *Window) FindQuote(i int) int {
	// This repeats findNext to stay within the compiler's inlining budget.
	if i < w.quote.start || i > w.quote.match {
		w.quote.search(w.Data, i)
	}
	return w.quote.match
}

// FindLineEnd returns the index of the first LF, CR or CRLF at or after i, or len(Data).
func (w *Window) FindLineEnd(i int) int {
	return min(w.lf.findNext(w.Data, i), w.cr.findNext(w.Data, i))
}

// IsLineComplete reports whether a line is known to end at end, with its whole line break in Data.
func (w *Window) IsLineComplete(end int) bool { return end+1 < len(w.Data) || w.atEOF }

// SkipLineBreak returns the start of the line after the one that ends at end.
func (w *Window) SkipLineBreak(end int) int {
	if end+1 < len(w.Data) && w.Data[end] == '\r' && w.Data[end+1] == '\n' {
		return end + 2
	}
	return min(end+1, len(w.Data))
}

// CountLineBreaks returns the number of line breaks in Data[start:end].
func (w *Window) CountLineBreaks(start, end int) (count int64) {
	for i := w.FindLineEnd(start); i < end; i = w.FindLineEnd(w.SkipLineBreak(i)) {
		count++
	}
	return count
}

// EndedWithoutLineBreak reports whether the record just consumed was the last, and had no line break.
func (w *Window) EndedWithoutLineBreak() bool {
	return w.atEOF && w.Pos == len(w.Data) && w.Data[w.Pos-1] != '\n' && w.Data[w.Pos-1] != '\r'
}

// IsBlank reports whether text has only spaces, tabs and Ctrl-Z, which some old programs write at the end of a file.
func IsBlank(text []byte) bool {
	for _, c := range text {
		if c != ' ' && c != '\t' && c != 0x1A {
			return false
		}
	}
	return true
}
