package local_test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestContract(t *testing.T) {
	directory := t.TempDir()
	origintest.TestContract(t, origintest.Directory{
		Location: directory,
		Write: func(texts map[string]string) {
			for name, text := range texts {
				path := filepath.Join(directory, name)
				if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
					t.Fatal(err)
				}
			}
		},
		Read: func(subdirectory string) map[string]string {
			return origintest.ReadFiles(t, filepath.Join(directory, subdirectory))
		},
	})
}

func TestMoveCopiesALinkAndToAnotherFileSystem(t *testing.T) {
	inbox := t.TempDir()
	archive := cmp.Or(testenv.MountTmpfs(t, 1<<20), t.TempDir())
	if err := cmp.Or(os.WriteFile(inbox+"/a.csv", []byte("a"), 0o640), os.WriteFile(inbox+"/target", []byte("b"), 0o644), os.Symlink("target", inbox+"/link.csv")); err != nil {
		t.Fatal(err)
	}
	move := func(name, destination string) error {
		object, err := local.Stat(inbox + "/" + name)
		return cmp.Or(err, local.Move(object, destination))
	}
	if err := cmp.Or(move("a.csv", archive+"/x/a.csv"), move("link.csv", inbox+"/done/link.csv")); err != nil {
		t.Fatal(err)
	}
	if err := move("target", archive+"/x/a.csv"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a move onto a file gives the error %v", err)
	}
	actual := []map[string]string{origintest.ReadFiles(t, inbox), origintest.ReadFiles(t, archive)}
	if diff := gocmp.Diff([]map[string]string{{"target": "b", "done/link.csv": "b"}, {"x/a.csv": "a"}}, actual); diff != "" {
		t.Error(diff)
	}
}
