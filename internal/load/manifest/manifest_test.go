package manifest_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/waybill-etl/waybill/internal/load/hashindex"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

func readAll(t *testing.T, set *manifest.Set, id manifest.ID) (all []manifest.Entry) {
	t.Helper()
	if err := set.Read(id, func(entries []manifest.Entry) { all = append(all, entries...) }); err != nil {
		t.Fatal(err)
	}
	return all
}

// TestManifestsRoundTrip encodes versions of a file, of which each refers to the earlier ones where it can.
func TestManifestsRoundTrip(t *testing.T) {
	random, set, ignoresPosition := rand.New(rand.NewPCG(1, 2)), manifest.NewSet(nil, 0), cmpopts.IgnoreFields(manifest.Entry{}, "Position")
	var previous []manifest.Entry
	var byteCounts []int
	for version := range int64(5) {
		var expected, streamed []manifest.Entry
		for line, i := int64(1<<33), 0; i < 1000; i++ {
			entry := manifest.Entry{Record: random.Uint64(), Key: random.Uint64(), Row: random.Uint64(), Group: random.Uint64N(2) << 63}
			if random.IntN(50) == 0 {
				entry.Kind, line = manifest.Kind(random.IntN(4)), line+random.Int64N(1000)
			} else if i < len(previous) && previous[i].Kind == manifest.Valid {
				entry = previous[i]
			}
			line++
			entry.Line, entry.Staged = line, entry.Position == 0 && entry.Kind < manifest.Rejected && random.IntN(2) == 0
			expected = append(expected, entry)
		}
		id, encoder, next, byteCount := manifest.ID{DeliveryID: version, RunID: 7}, manifest.Encoder{Set: set}, manifest.NewSet(set, 0), 0
		read := set.Stream(func(entries []manifest.Entry) { streamed = append(streamed, entries...) })
		for entries := range slices.Chunk(expected, 5*hashindex.BatchSize) {
			for _, entry := range entries {
				encoder.Add(entry)
			}
			data, _ := encoder.Close()
			segment := manifest.SegmentID{ID: id, FirstLine: encoder.FirstLine}
			if next.Add(segment, data); read(segment, data) != nil || segment.FirstLine != entries[0].Line {
				t.Fatalf("cannot stream the segment %v, which starts at line %d", segment, entries[0].Line)
			}
			byteCount += len(data)
		}
		set, previous, byteCounts = next, readAll(t, next, id), append(byteCounts, byteCount)
		if diff := cmp.Diff(expected, previous, ignoresPosition) + cmp.Diff(expected, streamed); diff != "" {
			t.Fatalf("version %d (-expected +actual):\n%s", version, diff)
		}
	}
	if slices.Max(byteCounts[1:])*5 > byteCounts[0] {
		t.Errorf("the versions take %v bytes, expected far fewer after the first", byteCounts)
	}
}

func TestMissingBaseIsAnError(t *testing.T) {
	base, derived := manifest.SegmentID{DeliveryID: 1}, manifest.SegmentID{DeliveryID: 2}
	complete, incomplete := manifest.NewSet(nil, 0), manifest.NewSet(nil, 0)
	encoder := manifest.Encoder{Set: complete}
	encoder.Add(manifest.Entry{Line: 1})
	data, _ := encoder.Close()
	complete.Add(base, data)
	encoder.Add(manifest.Entry{Line: 1, Position: 1})
	data, bases := encoder.Close()
	incomplete.Add(derived, data)
	if err := incomplete.Read(derived.ID, nil); !errors.Is(err, manifest.ErrBaseMissing) || !slices.Equal(bases, []manifest.ID{base.ID}) {
		t.Errorf("Read returned %v for the bases %v", err, bases)
	}
}

func TestLineSet(t *testing.T) {
	var set, other manifest.LineSet
	for _, line := range []int64{1000, 0, 63, 64, 63} {
		set.Add(line)
	}
	other.Add(63)
	other.Add(5)
	actual := [][]int64{slices.Collect(set.Without(other).All), slices.Collect(other.Without(set).All), slices.Collect(set.All), {int64(set.Len())},
		slices.DeleteFunc([]int64{0, 1, 64, 65, 1000, 5000}, set.Has)}
	if diff := cmp.Diff([][]int64{{0, 64, 1000}, {5}, {0, 63, 64, 1000}, {4}, {1, 65, 5000}}, actual); diff != "" {
		t.Errorf("both differences, All, Len and the absent lines (-expected +actual):\n%s", diff)
	}
}
