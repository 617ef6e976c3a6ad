package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zip"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

func writeFile(directory, name, content string) string {
	path := filepath.Join(directory, name)
	sourcetest.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	sourcetest.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func listObjects(t *testing.T, paths ...string) []origin.Object {
	return sourcetest.Must(Origin{}.List(t.Context(), paths, nil)).Objects
}

func readObject(t *testing.T, object origin.Object) (content string, err error) {
	err = origin.WithInput(t.Context(), Origin{}, object, func(input source.Input) error {
		data, err := io.ReadAll(io.NewSectionReader(input.Data, 0, input.Size))
		content = string(data)
		return err
	})
	return content, err
}

func TestList(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{
		"day10.csv", "Day9.CSV", "sub/a.Jsonl.GZ", "sub/b.XLSX", "notes.pdf", "out/old.csv", "odd[1].csv",
		".hidden.csv", ".git/a.csv", "~$b.xlsx", "day11.csv.part", "day12.csv.TMP",
	} {
		writeFile(root, name, "x")
	}
	writeFile(root, "pack.ZIP", sourcetest.BuildZip("in/a.csv", "x", "b.txt", "x", "__MACOSX/._b.txt", "x", "logo.png", "x"))
	sourcetest.Check(os.Symlink(root, filepath.Join(root, "sub", "loop")))
	sourcetest.Check(os.Symlink("../day10.csv", filepath.Join(root, "sub", "link.csv")))
	sourcetest.Check(os.Symlink("missing", filepath.Join(root, "sub", "dangling.tsv")))
	sourcetest.Check(syscall.Mkfifo(filepath.Join(root, "sub", "pipe.tsv"), 0o600))
	t.Chdir(root)

	for _, c := range []struct{ paths, objects, unsupported string }{
		{".", "Day9.CSV day10.csv odd[1].csv pack.ZIP/b.txt pack.ZIP/in/a.csv sub/a.Jsonl.GZ sub/b.XLSX", "notes.pdf pack.ZIP/logo.png sub/dangling.tsv sub/loop sub/pipe.tsv"},
		{"**/*.csv", "day10.csv odd[1].csv", ""},
		{"day10.csv ./day10.csv sub/loop/day10.csv sub/link.csv day1*", "day10.csv", ""},
		{"odd[1].csv out/old.csv", "odd[1].csv out/old.csv", ""},
		{"o*", "odd[1].csv", ""},
	} {
		listing := sourcetest.Must(Origin{}.List(t.Context(), strings.Fields(c.paths), []string{"out"}))
		var locations []string
		for _, object := range listing.Objects {
			locations = append(locations, object.Location())
		}
		joinRelative := func(paths []string) string { return strings.ReplaceAll(strings.Join(paths, " "), root+"/", "") }
		sourcetest.AssertEqual(t, []string{c.objects, c.unsupported}, []string{joinRelative(locations), joinRelative(listing.Unsupported)})
	}
	listing := sourcetest.Must(Origin{}.List(t.Context(), []string{"*.tsv", "day1*", "missing/*"}, nil))
	sourcetest.AssertEqual(t, []string{"*.tsv", "missing/*"}, listing.EmptyGlobs)
	sourcetest.AssertSourceError(t, listing.CheckGlobs(), "no file matches *.tsv")
	for path, expected := range map[string]string{"missing.csv": "missing.csv does not exist", "sub/pipe.tsv": "is a pipe or device"} {
		_, err := Origin{}.List(t.Context(), []string{path}, nil)
		sourcetest.AssertSourceError(t, err, expected)
	}
}

func TestRootAndNamed(t *testing.T) {
	root := t.TempDir()
	path := writeFile(root, "in/north/a.csv", "x")
	t.Chdir(root)
	for paths, expected := range map[string]origin.Object{
		"in":                {Root: root + "/in"},
		"in/north/a.csv":    {Root: root + "/in/north", Named: true},
		"in/*/*.csv":        {Root: root + "/in", Named: true},
		"i*":                {Root: root},
		"in in/north/a.csv": {Root: root + "/in/north", Named: true},
	} {
		expected.Path, expected.Size = path, 1
		sourcetest.AssertEqual(t, []origin.Object{expected}, listObjects(t, strings.Fields(paths)...), cmpopts.IgnoreFields(origin.Object{}, "ModTime", "Version", "ChangeTime"))
	}
}

func TestNameThatIsNotUTF8(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("APFS requires UTF-8 names")
	}
	root := t.TempDir()
	path := writeFile(root, "\xE8/caf\xE9.csv", "content")
	for _, given := range []string{root, path, root + "/*/*.csv", root + "/**"} {
		objects := listObjects(t, given)
		sourcetest.AssertEqual(t, 1, len(objects))
		sourcetest.AssertEqual(t, root+`/\xe8/caf\xe9.csv`, objects[0].Location())
		sourcetest.AssertEqual(t, "content", sourcetest.Must(readObject(t, objects[0])))
	}
}

func TestFilesRemovedDuringListAreOmitted(t *testing.T) {
	root := t.TempDir()
	kept := writeFile(root, "kept.csv", "x")
	ctx, cancel := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for ctx.Err() == nil {
			for _, name := range []string{"new/a.csv", "new/b.zip", "new/sub/c.csv"} {
				writeFile(root, name, "x")
			}
			sourcetest.Check(os.RemoveAll(filepath.Join(root, "new")))
		}
	})
	defer writer.Wait()
	defer cancel()
	for i := range 2000 {
		path := []string{root, root + "/**/*.csv"}[i%2]
		if listing, err := (Origin{}).List(ctx, []string{path}, nil); err != nil || listing.Objects[0].Path != kept {
			t.Fatalf("%s: got %v, %v", path, listing, err)
		}
	}
}

func TestUnreadableFileAndDirectory(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("permissions do not apply to root")
	}
	root := t.TempDir()
	sourcetest.Check(os.Chmod(writeFile(root, "a.csv", "x"), 0))
	_, err := readObject(t, listObjects(t, root)[0])
	sourcetest.AssertSourceError(t, err, "permission to read the file is denied")
	sourcetest.Check(os.Mkdir(filepath.Join(root, "sub"), 0))
	_, err = Origin{}.List(t.Context(), []string{root}, nil)
	sourcetest.AssertSourceError(t, err, "sub cannot be read: permission denied")
}

func TestOpenDetectsChanges(t *testing.T) {
	for name, change := range map[string]func(origin.Object){
		"removed":  func(object origin.Object) { sourcetest.Check(os.Remove(object.Path)) },
		"appended": func(object origin.Object) { writeFile("", object.Path, "id\n1\n2\n") },
		"rewritten with the same size and modification time": func(object origin.Object) {
			// The change time has the resolution of the kernel's clock tick.
			for listObjects(t, object.Path)[0].ChangeTime.Equal(object.ChangeTime) {
				writeFile("", object.Path, "id\n2\n")
				sourcetest.Check(os.Chtimes(object.Path, object.ModTime, object.ModTime))
			}
		},
	} {
		object := listObjects(t, writeFile(t.TempDir(), "a.csv", "id\n1\n"))[0]
		hadChanged := HasChanged(object)
		change(object)
		if _, err := readObject(t, object); hadChanged || !HasChanged(object) || !errors.Is(err, origin.ErrChanged) {
			t.Errorf("%s: HasChanged is %v before and %v after, and Open returns %v", name, hadChanged, HasChanged(object), err)
		}
	}
}

func TestReadDetectsTruncation(t *testing.T) {
	object := listObjects(t, writeFile(t.TempDir(), "a.csv", "id\n1\n"))[0]
	err := origin.WithInput(t.Context(), Origin{}, object, func(input source.Input) error {
		sourcetest.Check(os.Truncate(object.Path, 3))
		_, err := sourcetest.Stock.ReadAll(input)
		return err
	})
	sourcetest.AssertEqual(t, origin.ErrChanged, err, cmpopts.EquateErrors())
}

func TestOpenMemberOfRewrittenArchive(t *testing.T) {
	root := t.TempDir()
	for _, content := range []string{"first", strings.Repeat("second", 100_000)} {
		objects := listObjects(t, writeFile(root, "a.zip", sourcetest.BuildZip("b.csv", "other", `in\a.csv`, content, "z.csv", "")))
		actual := map[string]string{}
		for _, object := range objects {
			actual[object.Member] = sourcetest.Must(readObject(t, object))
		}
		sourcetest.AssertEqual(t, map[string]string{"b.csv": "other", "in/a.csv": content, "z.csv": ""}, actual)
	}
}

// Parsing the central directory allocates for each member, so the allocation count shows whether Open repeats it.
func TestOpenMemberDoesNotReparseTheArchive(t *testing.T) {
	const memberCount = 5000
	var members []string
	for i := range memberCount {
		members = append(members, fmt.Sprint(i, ".csv"), fmt.Sprint(i))
	}
	objects := listObjects(t, writeFile(t.TempDir(), "a.zip", sourcetest.BuildZip(members...)))
	i := 0
	allocations := testing.AllocsPerRun(20, func() {
		i += 200
		sourcetest.AssertEqual(t, fmt.Sprint(i), sourcetest.Must(readObject(t, objects[i])))
	})
	if allocations > memberCount/10 {
		t.Errorf("one Open makes %v allocations in an archive of %d members", allocations, memberCount)
	}
}

func TestInvalidArchiveErrors(t *testing.T) {
	archive := sourcetest.BuildZip("a.csv", strings.Repeat("1,nut,5\n", 50_000))
	for name, c := range map[string]struct{ content, expected string }{
		"truncated":        {archive[:len(archive)/2], "the zip archive is damaged or was cut short"},
		"no bytes":         {"", "the file is empty"},
		"no members":       {sourcetest.BuildZip(), "the zip archive is empty"},
		"duplicate name":   {sourcetest.BuildZip("a.csv", "1", "a.csv", "2"), `two files named "a.csv"`},
		"checksum":         {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "a.csv", UncompressedSize64: 20, CRC32: 1}), "checksum"},
		"understated size": {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "a.csv", UncompressedSize64: 12}), "damaged"},
		"overstated size":  {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "a.csv", UncompressedSize64: 21}), "was cut short"},
		"password":         {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "a.csv", Flags: 1}), "has a password"},
		"bzip2":            {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "a.csv", Method: 12}), "unsupported compression"},
		"expansion":        {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "b.csv", UncompressedSize64: 256 << 20}, "a.csv", "id\n"), "expands to over 200 times"},
	} {
		t.Run(name, func(t *testing.T) {
			object := listObjects(t, writeFile(t.TempDir(), "a.zip", c.content))[0]
			sourcetest.AssertSourceError(t, origin.WithInput(t.Context(), Origin{}, object, func(input source.Input) error {
				_, err := sourcetest.Stock.ReadAll(input)
				return err
			}), c.expected)
		})
	}
}
