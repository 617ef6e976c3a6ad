package text

import (
	"bytes"
	"math"
)

// The tail of a buffer is its last maxTailLines non-blank lines, or fewer if minTailLines fill maxTailBytes.
const minTailLines, maxTailLines, maxTailBytes = 12, 48, 8 << 10

// MarkTail makes the window find the lines that may be the last of the file. It must precede the first read.
func (w *Window) MarkTail() { w.marksTail = true }

// IsBeforeTail reports whether Pos is known to precede the last lines of the file.
func (w *Window) IsBeforeTail() bool { return w.Pos < w.tailStart }

// findTailStart returns the index in Data from which lines may be the last of the file, or math.MaxInt.
func (w *Window) findTailStart() int {
	if !w.marksTail {
		return math.MaxInt
	}
	mayEnd := !w.isSizeExact || w.size-w.base-int64(len(w.Data)) < BufferBytes/4
	start, lineCount, byteCount := bytes.LastIndexAny(w.Data, "\r\n"), 0, 0
	for start > 0 && lineCount < maxTailLines && (lineCount < minTailLines || byteCount < maxTailBytes) {
		end := start
		if w.Data[end] == '\n' && w.Data[end-1] == '\r' {
			end--
		}
		start = bytes.LastIndexAny(w.Data[:end], "\r\n")
		switch {
		case len(bytes.TrimLeft(w.Data[start+1:end], ",;|\" \t")) == 0:
			// Any number of blank rows may follow.
			mayEnd = true
		case !mayEnd:
			return math.MaxInt
		default:
			lineCount, byteCount = lineCount+1, byteCount+end-start
		}
	}
	if start <= 0 {
		return 0
	}
	return start + 1
}
