package origintest

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
)

// Directory is an empty directory of some origin, which a test reads and writes without the code under test.
type Directory struct {
	// Location has no final slash.
	Location string
	Write    func(texts map[string]string)
	// Read returns the files below a subdirectory.
	Read func(subdirectory string) map[string]string
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// TestContract checks the behavior that all origins with directories share.
func TestContract(t *testing.T, d Directory) {
	t.Run("list", d.testList)
	t.Run("open", d.testOpen)
	t.Run("move", d.testMove)
}

func (d Directory) testList(t *testing.T) {
	texts := map[string]string{}
	for name := range strings.FieldsSeq("a10.csv a2.csv b[1].csv notes.pdf .hidden.csv c.csv.part x/a1.csv x/.git/a3.csv x/y/a4.tsv done/a5.csv xx/a6.csv") {
		texts["list/"+name] = "text"
	}
	d.Write(texts)
	root := d.Location + "/list"
	for pattern, expected := range map[string]string{
		"":              "a2.csv a10.csv b[1].csv x/a1.csv x/y/a4.tsv xx/a6.csv unsupported:notes.pdf",
		"/x/":           "x/a1.csv x/y/a4.tsv",
		"/x":            "x/a1.csv x/y/a4.tsv",
		"/done/":        "done/a5.csv",
		"/b[1].csv":     "named:b[1].csv",
		"/a?.csv":       "named:a2.csv",
		"/*/a*":         "named:x/a1.csv named:xx/a6.csv",
		"/x*":           "x/a1.csv x/y/a4.tsv xx/a6.csv",
		"/**/*.{tsv,z}": "named:x/y/a4.tsv",
		"/none/*.csv":   "empty:none/*.csv",
	} {
		listing, err := registry.Origin{}.List(t.Context(), []string{root + pattern}, []string{root + "/done"})
		requireNoError(t, err)
		var actual []string
		for _, object := range listing.Objects {
			if actual = append(actual, object.Path); object.Named {
				actual[len(actual)-1] = "named:" + object.Path
			}
		}
		for _, location := range listing.Unsupported {
			actual = append(actual, "unsupported:"+location)
		}
		for _, glob := range listing.EmptyGlobs {
			actual = append(actual, "empty:"+glob)
		}
		assertEqual(t, "listing of "+pattern, strings.ReplaceAll(strings.Join(actual, " "), root+"/", ""), expected)
	}
	if _, err := (registry.Origin{}).List(t.Context(), []string{root + "/missing.csv"}, nil); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("a missing file gives the error %v", err)
	}
}

func (d Directory) listOne(t *testing.T, name string) origin.Object {
	t.Helper()
	listing, err := registry.Origin{}.List(t.Context(), []string{origin.GetDirectory(d.Location + "/" + name)}, nil)
	requireNoError(t, err)
	for _, object := range listing.Objects {
		if object.Path == d.Location+"/"+name {
			return object
		}
	}
	t.Fatalf("%s is not in %+v", name, listing)
	return origin.Object{}
}

func (d Directory) testOpen(t *testing.T) {
	const name = "open/a +%20é#.csv"
	d.Write(map[string]string{name: "first", "open/changed.csv": "first"})
	content, err := registry.Origin{}.Open(t.Context(), d.listOne(t, name))
	requireNoError(t, err)
	defer content.Close()
	text, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	requireNoError(t, err)
	assertEqual(t, "content", string(text), "first")
	named, err := registry.Stat(t.Context(), d.Location+"/"+name)
	requireNoError(t, err)
	assertEqual(t, "version from Stat", named.Version, d.listOne(t, name).Version)

	changed := d.listOne(t, "open/changed.csv")
	d.Write(map[string]string{"open/changed.csv": "second"})
	if _, err := (registry.Origin{}).Open(t.Context(), changed); !errors.Is(err, origin.ErrChanged) {
		t.Errorf("a changed file gives the error %v", err)
	}
}

func (d Directory) testMove(t *testing.T) {
	const name = "a +%20é#.csv"
	d.Write(map[string]string{"move/" + name: "moved", "move/changed.csv": "first", "move/taken.csv": "new", "move/done/taken.csv": "old"})
	moved, changed, taken := d.listOne(t, "move/"+name), d.listOne(t, "move/changed.csv"), d.listOne(t, "move/taken.csv")
	d.Write(map[string]string{"move/changed.csv": "second"})
	for _, test := range []struct {
		object      origin.Object
		destination string
		expected    error
	}{{moved, "x/" + name, nil}, {moved, "again.csv", origin.ErrChanged}, {changed, "changed.csv", origin.ErrChanged}, {taken, "taken.csv", fs.ErrExist}} {
		if err := registry.Move(t.Context(), test.object, d.Location+"/move/done/"+test.destination); !errors.Is(err, test.expected) {
			t.Errorf("the move to %s gives the error %v, expected %v", test.destination, err, test.expected)
		}
	}
	assertEqual(t, "files", d.Read("move"), map[string]string{"done/x/" + name: "moved", "changed.csv": "second", "taken.csv": "new", "done/taken.csv": "old"})
}
