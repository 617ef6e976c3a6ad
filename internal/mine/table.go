package mine

import "math/bits"

// tableItems is how many items are few enough to count every subset of them.
const tableItems = 8

// countSubsets returns a table with a 32-bit count for each subset of the few live items, two to a word.
// It leaves each word's own subset in the upper half of its weight.
func (w *worker) countSubsets(words []word, live uint64) []uint64 {
	table := w.table[:1<<bits.OnesCount64(live)/2]
	clear(table)
	for rest, filled := live, 0; rest != 0; {
		// The weights leave the upper half of their word free to gather the subset in.
		shift := uint(bits.TrailingZeros64(rest)) % wordBits
		some := uint8(rest >> shift)
		gathered, offset := &gather[some], uint(32+filled)%wordBits
		for i := range words {
			words[i].weight |= uint64(gathered[uint8(words[i].items>>shift)]) << offset
		}
		filled += bits.OnesCount8(some)
		rest &^= 0xff << shift
	}
	for _, basket := range words {
		subset := basket.weight >> 32
		table[subset/2] += uint64(uint32(basket.weight)) << (subset % 2 * 32)
	}
	addSupersets(table)
	return table
}

func getSubsetCount(table []uint64, subset int) int32 {
	return int32(table[subset/2] >> (uint(subset) % 2 * 32))
}

// scatterBits moves the bits of subset to the positions of the bits of live.
func scatterBits(subset int, live uint64) (mask uint64) {
	for ; subset != 0; subset, live = subset>>1, live&(live-1) {
		mask |= live & -live & -uint64(subset&1)
	}
	return mask
}

// mineTable finds the itemsets made of the prefix and the few live items.
func (w *worker) mineTable(words []word, live uint64) {
	table := w.countSubsets(words, live)
	if w.collects || !w.hasPerfectItems() {
		w.reportTable(table, live)
		return
	}
	// A count that reaches minCount carries into the top bit of its half.
	const halves = 1<<32 | 1
	bias, frequent := (1<<31-uint64(w.minCount))*halves, uint64(0)
	for _, pair := range table {
		frequent += (pair + bias) >> 31 & halves
	}
	w.addCount(int64(uint32(frequent+frequent>>32)) - 1)
}

// addSupersets turns the baskets equal to each subset into the baskets that contain it.
func addSupersets(table []uint64) {
	step := 1
	for ; step*4 <= len(table); step *= 4 {
		for block := 0; block < len(table); block += step * 4 {
			for i := block; i < block+step; i++ {
				b, c, d := table[i+step], table[i+2*step], table[i+3*step]
				table[i] += b + c + d
				table[i+step], table[i+2*step] = b+d, c+d
			}
		}
	}
	for i, pair := range table[step:] {
		table[i] += pair
	}
	for i, pair := range table {
		table[i] = pair + pair>>32
	}
}

func (w *worker) reportTable(table []uint64, live uint64) {
	for subset := 1; subset < 2*len(table); subset++ {
		if count := getSubsetCount(table, subset); count >= w.minCount {
			w.reportMask(scatterBits(subset, live), count)
		}
	}
}

// gather[mask][b] is the bits of b that mask selects, moved together.
var gather = func() (gathered [256][256]uint8) {
	for mask := 1; mask < 256; mask++ {
		for b := range 256 {
			gathered[mask][b] = gathered[mask>>1][b>>1]<<(mask&1) | uint8(b&mask&1)
		}
	}
	return gathered
}()
