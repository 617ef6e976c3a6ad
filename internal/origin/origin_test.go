package origin

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestCompareNatural(t *testing.T) {
	expected := []string{"a", "a01", "a1", "a1b", "A2", "a10", "a99999999999999999999", "a100000000000000000000", "B"}
	actual := slices.Clone(expected)
	slices.Reverse(actual)
	slices.SortFunc(actual, CompareNatural)
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestLocationEscapesInvalidBytes(t *testing.T) {
	for expected, object := range map[string]Object{
		"/in/café\uFFFD.csv":      {Path: "/in/café\uFFFD.csv"},
		`/in/é\xe9\xe8.csv`:       {Path: "/in/é\xE9\xE8.csv"},
		`/in/a.zip/sub/b\x00.csv`: {Path: "/in/a.zip", Member: "sub/b\x00.csv"},
	} {
		if actual := object.Location(); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestObjectRoundTripsThroughJSON(t *testing.T) {
	modTime := time.Date(2024, 1, 31, 0, 0, 0, 5, time.UTC)
	for stored, object := range map[string]Object{
		`{"path":"/in/a.zip","member":"b.csv","size":7,"mod_time":"2024-01-31T00:00:00.000000005Z","named":true}`: {
			Path: "/in/a.zip", Member: "b.csv", Size: 7, ModTime: modTime, Named: true,
		},
		`{"path":{"base64":"L+kvYQ=="},"member":{"base64":"AA=="},"size":0,"mod_time":"0001-01-01T00:00:00Z","version":"v",` +
			`"change_time":"2024-01-31T00:00:00.000000005Z","root":{"base64":"L+k="}}`: {
			Path: "/\xE9/a", Member: "\x00", Version: "v", ChangeTime: modTime, Root: "/\xE9",
		},
	} {
		encoded, err := json.Marshal(object)
		var decoded Object
		if err := errors.Join(err, json.Unmarshal([]byte(stored), &decoded)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(stored, string(encoded)) + cmp.Diff(object, decoded); diff != "" {
			t.Errorf("(-expected +actual):\n%s", diff)
		}
	}
}
