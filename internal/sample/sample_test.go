package sample

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func writeAndReadSamples(t *testing.T) map[string]string {
	t.Helper()
	dir, files := t.TempDir(), map[string]string{}
	if err := Write(dir); err != nil {
		t.Fatal(err)
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestSamplesAreTheSameEveryTime(t *testing.T) {
	first := writeAndReadSamples(t)
	if first["sales/extra_data.parquet"] == "" || first["procurement-late/Order_header_list.csv"] == "" {
		t.Fatalf("files are missing from %v", slices.Sorted(maps.Keys(first)))
	}
	if diff := cmp.Diff(first, writeAndReadSamples(t)); diff != "" {
		t.Errorf("two calls wrote different files (-first +second):\n%s", diff)
	}
}

func TestWriteReportsADirectoryThatCannotBeCreated(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if Write(file) == nil {
		t.Error("no error")
	}
}

func TestRowsFitTheirHeaders(t *testing.T) {
	grocery, _ := sales(newDice())
	carNights := buildCarNights(newDice())
	for _, s := range slices.Concat(retail(newDice()), slices.Concat(carNights[:]...), procurement(newDice()), []*sheet{grocery}) {
		for i, row := range s.rows {
			if len(row) != len(s.rows[0]) {
				t.Fatalf("%s:%d has %d cells under %d headers", s.path, i+1, len(row), len(s.rows[0]))
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		if err := Write(dir); err != nil {
			b.Fatal(err)
		}
	}
}
