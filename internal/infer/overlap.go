package infer

import (
	"context"
	"slices"
)

const (
	// maxComparedSenders and maxComparedRows bound the time and memory of measureOverlap.
	maxComparedSenders, maxComparedRows = 8, 100_000
)

// overlap compares the keys of each sender's newest delivery with those of the one before.
type overlap struct {
	previousCount, newestCount, sharedCount int
	// equalCount counts the shared keys whose rows are equal.
	equalCount int
}

func (o overlap) sharesMostKeys() bool  { return o.sharedCount*2 > max(o.previousCount, o.newestCount) }
func (o overlap) repeatsMostRows() bool { return o.equalCount*2 > o.sharedCount }

// measureOverlap compares by key, or by whole rows if that is nil.
func (t *table) measureOverlap(ctx context.Context, key []*column) (result overlap, err error) {
	comparedCount := 0
	for _, inputs := range t.listSeries() {
		deliveries := listDeliveries(inputs)
		if len(deliveries) < 2 || comparedCount == maxComparedSenders {
			continue
		}
		comparedCount++
		pair := deliveries[len(deliveries)-2:]
		var rowCount int64
		for _, in := range slices.Concat(pair...) {
			rowCount += in.rowCount
		}
		var rows [2]map[uint64]uint64
		for i, inputs := range pair {
			if rows[i], err = t.sampleRowsByKey(ctx, inputs, key, uint64(rowCount/maxComparedRows+1)); err != nil {
				return result, err
			}
		}
		result.previousCount, result.newestCount = result.previousCount+len(rows[0]), result.newestCount+len(rows[1])
		for keyHash, rowHash := range rows[1] {
			if previous, isShared := rows[0][keyHash]; isShared {
				if result.sharedCount++; previous == rowHash {
					result.equalCount++
				}
			}
		}
	}
	return result, nil
}

// listSeries groups the inputs by the placeholders in their paths.
func (t *table) listSeries() [][]*input {
	if len(t.inputs[0].spans) == 0 {
		return [][]*input{t.inputs}
	}
	return mapSlice(t.senders, func(s *sender) []*input { return s.inputs })
}

// listDeliveries groups inputs by date, or by file if undated, oldest first.
func listDeliveries(inputs []*input) (deliveries [][]*input) {
	inputs = slices.Clone(inputs)
	slices.SortStableFunc(inputs, func(a, b *input) int { return a.getDate().Compare(b.getDate()) })
	for i, in := range inputs {
		if i == 0 || !in.getDate().Equal(inputs[i-1].getDate()) || !in.path.isDated() && in.Location() != inputs[i-1].Location() {
			deliveries = append(deliveries, nil)
		}
		deliveries[len(deliveries)-1] = append(deliveries[len(deliveries)-1], in)
	}
	return deliveries
}

// sampleRowsByKey maps the hash of each key that is a multiple of stride to the hash of its row.
func (t *table) sampleRowsByKey(ctx context.Context, inputs []*input, key []*column, stride uint64) (map[uint64]uint64, error) {
	if key != nil {
		key = slices.Concat(t.placeholders, key)
	}
	rows := map[uint64]uint64{}
	for _, p := range listParts(inputs) {
		err := p.readHashes(ctx, slices.Concat(key, t.columns), func(hashes []uint64) error {
			rowHash := combineWithBlanks(hashes[len(key):])
			keyHash := rowHash
			if key != nil {
				keyHash = combineHashes(hashes[:len(key)])
			}
			if keyHash%stride == 0 {
				rows[keyHash] = rowHash
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
