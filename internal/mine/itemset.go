package mine

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// itemsetKey is an itemset's ascending name ranks, each in rankSize big-endian bytes, so that keys sort as the names do.
type itemsetKey string

const rankSize = 4

func (k itemsetKey) getLength() int { return len(k) / rankSize }

func (k itemsetKey) getItem(index int) int32 {
	return int32(binary.BigEndian.Uint32([]byte(k[index*rankSize:][:rankSize])))
}

func (k itemsetKey) removeItem(index int) itemsetKey {
	return k[:index*rankSize] + k[(index+1)*rankSize:]
}

func (k itemsetKey) listNames(sortedNames []string) []string {
	names := make([]string, k.getLength())
	for i := range names {
		names[i] = sortedNames[k.getItem(i)]
	}
	return names
}

// compareKeys orders by length, and then by items.
func compareKeys(a, b itemsetKey) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(string(a), string(b))
}

type encodedItemset struct {
	key   itemsetKey
	count int32
}

// collect builds the itemsets that report has counted.
func (w *worker) collect(count int32) {
	if w.err != nil {
		return
	}
	items, key := make([]int32, 0, 32), make([]byte, 0, 32*rankSize)
	for subset := range 1 << len(w.perfect) {
		items, key = items[:0], key[:0]
		for _, id := range w.prefix {
			items = append(items, w.nameRanks[id])
		}
		for i, id := range w.perfect {
			if subset>>i&1 == 1 {
				items = append(items, w.nameRanks[id])
			}
		}
		slices.Sort(items)
		for _, item := range items {
			key = binary.BigEndian.AppendUint32(key, uint32(item))
		}
		w.itemsets = append(w.itemsets, encodedItemset{itemsetKey(key), count})
	}
}
