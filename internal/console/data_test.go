package console

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEscapingDoesNotDependOnWriteBoundaries(t *testing.T) {
	const text, expected = "é\t\x1b[2J\u009b\u202e\x7f\xff,a\rb\r\n", "é\t" + `\u001b[2J\u009b\u202e\u007f\xff,a\u000db` + "\r\n"
	for size := 1; size <= len(text); size++ {
		var output strings.Builder
		w := &escapingWriter{w: &output}
		for part := range slices.Chunk([]byte(text), size) {
			if _, err := w.Write(part); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(expected, output.String()); diff != "" {
			t.Errorf("in writes of %d bytes (-expected +actual):\n%s", size, diff)
		}
	}
}
