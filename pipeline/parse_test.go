package pipeline_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/waybill-etl/waybill/pipeline"
)

// eachFixture parses each NAME.yaml in the archives of a folder that is followed
// by a NAME.want, and compares that with what result makes of it.
func eachFixture(t *testing.T, folder string, result func(*testing.T, pipeline.Spec, error) string) {
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		if err := txtar.Write(archive, dir); err != nil {
			t.Fatal(err)
		}
		for i, want := range archive.Files {
			if !strings.HasSuffix(want.Name, ".want") {
				continue
			}
			file := archive.Files[i-1]
			t.Run(filepath.Base(path)+"/"+file.Name, func(t *testing.T) {
				t.Chdir(dir)
				spec, err := pipeline.Parse(file.Name, file.Data, builtins())
				if got := result(t, spec, err) + "\n"; *pipeline.Update {
					archive.Files[i].Data = []byte(got)
				} else if got != string(want.Data) {
					t.Errorf("got\n%swant\n%s", got, want.Data)
				}
			})
		}
		if *pipeline.Update {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestValidDefinitions(t *testing.T) {
	eachFixture(t, "valid", func(t *testing.T, spec pipeline.Spec, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		roundTrip(t, spec)
		if again, err := pipeline.Build(spec); err != nil || !reflect.DeepEqual(again, spec) {
			t.Errorf("building again gave %+v, %v", again, err)
		}
		stored, err := json.Marshal(spec)
		if err != nil {
			t.Fatal(err)
		}
		return strings.NewReplacer(`},{`, "},\n{", `:[{`, ":[\n{", `}],`, "}],\n").Replace(string(stored))
	})
}

func TestInvalidDefinitions(t *testing.T) {
	eachFixture(t, "invalid", func(t *testing.T, _ pipeline.Spec, err error) string {
		problems, ok := errors.AsType[pipeline.Problems](err)
		if !ok {
			t.Fatalf("got %v, want Problems", err)
		}
		return problems.Error()
	})
}

func TestParseTakesWindowsText(t *testing.T) {
	spec, err := pipeline.Parse("p.yaml", []byte("\uFEFFname: p\r\nderived:\r\n  one: |\r\n    SELECT\r\n      1\r\n"), nil)
	if err != nil || spec.Derived[0].SQL != "SELECT\n  1" {
		t.Errorf("got %+v, %v", spec, err)
	}
	_, err = pipeline.Parse("p.yaml", []byte("name: p\ndescription: caf\xe9\n"), nil)
	if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:2:1: this line is not UTF-8") {
		t.Errorf("got %v", err)
	}
}

// FuzzParse checks that any text gets either located problems or a Spec that survives YAML.
func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ".yaml") {
				f.Add(string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "extends") {
			t.Skip("it would read the file that the text names")
		}
		spec, err := pipeline.Parse("p.yaml", []byte(text), nil)
		if err == nil {
			roundTrip(t, spec)
			return
		}
		if problems, _ := errors.AsType[pipeline.Problems](err); len(problems) == 0 || problems[0].File != "p.yaml" {
			t.Errorf("%v is not located", err)
		}
	})
}

// FuzzYAML checks that any text comes back from each kind of place where YAML writes one.
func FuzzYAML(f *testing.F) {
	for _, text := range []string{
		"plain", "007", "null", "~", "no", "1e3", "a, b", "a: b", "Stock #", "*.csv", "@p", "- x", "{a}", `12" frame`, "it's", "<<",
		" lead", "trail ", "two\nlines", "two\n\n  lines\n", "tab\there", "a\r\nb", "\u00a0", "é\u2028", `back\slash`, "---", "a\n---\n# b",
		"\tlead", "? x", "a{b", "Price [EUR", ".inf", " a\nb", "a \nb ",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		built, err := pipeline.Build(pipeline.Spec{
			Name: "p", Description: text,
			Params: []pipeline.Param{{Name: "p", Type: pipeline.Text, Description: text}},
			Tables: []pipeline.Table{{
				Name: "t", Nulls: []string{text, text},
				Columns: []pipeline.Column{{Name: "c", Type: pipeline.Text, From: []string{text}}},
			}},
			Report: []pipeline.Section{{Title: text, Note: text, SQL: "SELECT 1"}},
		})
		if err == nil {
			roundTrip(t, built)
		}
	})
}
