package infer

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/waybill-etl/waybill/internal/parallel"
)

const (
	// maxProofs bounds the keys that are tried on all rows.
	maxProofs = 4
	// maxRowsPerPass bounds the memory of a proof at 128 MB. A larger table is read several times.
	maxRowsPerPass = 8 << 20
)

// errStop ends a read early.
var errStop = errors.New("stop")

// A keyScope has the same value for the inputs within which a key must be unique.
type keyScope func(*input) uint64

func scopeByFile(in *input) uint64 { return hashText(strconv.Itoa(in.index)) }

// scopeBySender goes by the placeholders, which become part of the key.
func scopeBySender(in *input) (scope uint64) {
	for c, value := range in.values {
		scope += hashText(c.Name + "=" + value)
	}
	return scope
}

// isUniqueInSample reports whether no row lacks key, and no two sampled rows of one file share it.
func (t *table) isUniqueInSample(key []*column) bool {
	sample := combineSamples(key)
	isFilled := !slices.Contains(sample, blankHash) && !slices.ContainsFunc(key, func(c *column) bool { return c.filledCount < t.rowCount })
	for i, in := range t.sampleInputs {
		sample[i] += scopeByFile(in)
	}
	slices.Sort(sample)
	distinctCount := len(slices.Compact(sample))
	isUnique := isFilled && distinctCount == len(sample)
	if !isUnique && distinctCount*10 >= len(sample)*7 {
		t.noteNearKey(key)
	}
	return isUnique
}

func (t *table) noteNearKey(key []*column) {
	if t.nearKey == nil {
		t.nearKey = key
	}
}

// isUnique reads all rows, until two in one scope have the same hash. Each pass takes a share of the hashes.
func (t *table) isUnique(ctx context.Context, key []*column, scope keyScope, rowsPerPass int64) (bool, error) {
	parts, passCount := listParts(t.inputs), uint64((t.rowCount+rowsPerPass-1)/rowsPerPass)
	seen := make(hashSet, 2*uint64(t.rowCount)/passCount+1024)
	for pass := range passCount {
		clear(seen)
		err := parallel.Each(ctx, len(parts), func(ctx context.Context, i int) error {
			offset := scope(parts[i].input)
			return parts[i].readHashes(ctx, key, func(hashes []uint64) error {
				if hash := combineHashes(hashes); hash == blankHash || hash%passCount == pass && !seen.add(max(hash+offset, 1)) {
					return errStop
				}
				return nil
			})
		})
		if errors.Is(err, errStop) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// hashSet is a table of fixed size that goroutines can fill together.
type hashSet []atomic.Uint64

// add reports false if hash is there already, or if there is no room because a file has grown.
func (s hashSet) add(hash uint64) bool {
	index := int((hash >> 32) * uint64(len(s)) >> 32)
	for range s {
		if s[index].CompareAndSwap(0, hash) {
			return true
		}
		if s[index].Load() == hash {
			return false
		}
		if index++; index == len(s) {
			index = 0
		}
	}
	return false
}
