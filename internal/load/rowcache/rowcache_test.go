package rowcache_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/rowcache"
)

func encode(set *manifest.Set, entries ...manifest.Entry) []byte {
	encoder := manifest.Encoder{Set: set}
	for i, entry := range entries {
		entry.Line = int64(i + 1)
		encoder.Add(entry)
	}
	data, _ := encoder.Close()
	return data
}

var base, listed = manifest.SegmentID{DeliveryID: 1}, manifest.SegmentID{DeliveryID: 2}

// newSource returns a Source that counts its reads. Its manifest has entries, whose Positions are those of baseEntries.
func newSource(t *testing.T, readCount *int, baseEntries []manifest.Entry, entries ...manifest.Entry) rowcache.Source {
	set, baseData := manifest.NewSet(nil, 0), encode(nil, baseEntries...)
	set.Add(base, baseData)
	data := encode(set, entries...)
	return rowcache.Source{Key: t.Name(), Listed: []manifest.ID{listed.ID}, ByteCount: int64(len(baseData) + len(data)), Read: func(yield func(manifest.SegmentID, []byte)) error {
		*readCount++
		yield(base, baseData)
		yield(listed, data)
		return nil
	}}
}

func openCache(t *testing.T, source rowcache.Source) rowcache.Cache {
	t.Helper()
	cache, err := rowcache.Open(source)
	if err != nil {
		t.Fatal(err)
	}
	return cache
}

func findRecords(cache rowcache.Cache, records ...uint64) (found []manifest.Entry) {
	for _, record := range records {
		if entry := (manifest.Entry{Record: record}); cache.Find(&entry) {
			found = append(found, entry)
		}
	}
	return found
}

func TestCacheFindsListedValidRecordsAndOnlyItsOwnAdditions(t *testing.T) {
	var valid []manifest.Entry
	for i := range uint64(20) {
		valid = append(valid, manifest.Entry{Record: i, Key: 100 + i, Row: 200 + i, Group: i / 5, Position: int32(i + 1)})
	}
	added := manifest.Entry{Record: 30, Key: 130, Row: 230, Position: 21}
	source := newSource(t, new(0), valid, slices.Concat(valid[:2], valid[3:], []manifest.Entry{{Record: 40, Kind: manifest.Rejected}, {Record: 41, Kind: manifest.Fixed}})...)
	extended, other := openCache(t, source), openCache(t, source)
	extended.Add(manifest.SegmentID{DeliveryID: 3}, encode(nil, added))
	records := []uint64{7, 1, 2, 3, 30, 40, 41, 50}
	expected := [][]manifest.Entry{{valid[7], valid[1], valid[3], added}, {valid[7], valid[1], valid[3]}}
	if diff := cmp.Diff(expected, [][]manifest.Entry{findRecords(extended, records...), findRecords(other, records...)}); diff != "" {
		t.Errorf("entries found (-expected +actual):\n%s", diff)
	}
}

func TestFragmentedSourceGivesNoPositions(t *testing.T) {
	cache := openCache(t, newSource(t, new(0), []manifest.Entry{{Record: 1, Key: 11}, {Record: 2}, {Record: 3}}, manifest.Entry{Position: 1}))
	if diff := cmp.Diff([]manifest.Entry{{Record: 1, Key: 11}}, findRecords(cache, 1, 2, 3)); diff != "" {
		t.Errorf("entries found (-expected +actual):\n%s", diff)
	}
}

func TestSourceIsReadOnceUntilEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readCount int
		source := newSource(t, &readCount, nil, manifest.Entry{Record: 1})
		failing := source
		failing.Read = func(func(manifest.SegmentID, []byte)) error { return errors.ErrUnsupported }
		if _, err := rowcache.Open(failing); !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("Open of a failing source returned %v", err)
		}
		var readCounts []int
		for _, idleTime := range []time.Duration{0, 20 * time.Second, 20 * time.Second, time.Minute} {
			time.Sleep(idleTime)
			openCache(t, source)
			readCounts = append(readCounts, readCount)
		}
		if set, err := rowcache.Take(source); err != nil || !set.Has(listed.ID) {
			t.Fatalf("Take returned %v, or a Set without the manifest", err)
		}
		openCache(t, source)
		if diff := cmp.Diff([]int{1, 1, 1, 2, 3}, append(readCounts, readCount)); diff != "" {
			t.Errorf("reads after each Open (-expected +actual):\n%s", diff)
		}
	})
}
