package store_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// ownRelationPattern matches SQL that reads, writes or alters a relation of the waybill schema,
// and the target of a COPY. Function calls and quoted names of settings do not match.
var ownRelationPattern = regexp.MustCompile(`\b(?:FROM|JOIN|INTO|UPDATE|TABLE|USING|TRUNCATE|COPY|LOCK|ON)\s[^;]*?\bwaybill\.\w+(?:[^\w(']|$)|^"waybill\.\w+ \(`)

func TestOnlyStoreHasSQLOnTheWaybillSchema(t *testing.T) {
	repository, storeMatchCount := os.DirFS(testenv.Root()), 0
	requireNoError(t, fs.WalkDir(repository, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "migrations/") {
			return err
		}
		text, err := fs.ReadFile(repository, path)
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(path, -1, len(text)), text, nil, 0)
		for _, kind, literal := tokens.Scan(); kind != token.EOF; _, kind, literal = tokens.Scan() {
			switch match := ownRelationPattern.FindString(literal); {
			case kind != token.STRING || match == "":
			case strings.HasPrefix(path, "internal/store/"):
				storeMatchCount++
			default:
				t.Errorf("%s has the SQL %q; move it to internal/store", path, match)
			}
		}
		return err
	}))
	if storeMatchCount == 0 {
		t.Error("ownRelationPattern matches nothing in internal/store")
	}
}
