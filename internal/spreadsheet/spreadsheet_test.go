package spreadsheet

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTextNeverStartsAFormulaAndComesBackWhole(t *testing.T) {
	const letters = "=+-@'\" ,;\t\na1"
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		text := make([]byte, random.IntN(5))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		var out bytes.Buffer
		w := NewWriter(&out)
		w.Text(text)
		w.EndRow()
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		row, err := csv.NewReader(&out).Read()
		if err != nil || len(row) != 1 {
			t.Fatalf("%q was written as %q: %v", text, row, err)
		}
		if strings.IndexAny(strings.TrimLeft(row[0], " "), "=+-@\t") == 0 || !bytes.Equal(Unescape([]byte(row[0])), text) {
			t.Fatalf("%q was written as %q", text, row[0])
		}
	}
}
