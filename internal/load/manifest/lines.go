package manifest

import "math/bits"

// LineSet is a set of line numbers.
type LineSet []uint64

// Add puts a line into the set.
func (s *LineSet) Add(line int64) {
	for int(line>>6) >= len(*s) {
		*s = append(*s, 0)
	}
	(*s)[line>>6] |= 1 << (line & 63)
}

// Remove takes a line out of the set, which must have it.
func (s LineSet) Remove(line int64) { s[line>>6] &^= 1 << (line & 63) }

// Has reports whether the set has a line.
func (s LineSet) Has(line int64) bool { return int(line>>6) < len(s) && s[line>>6]&(1<<(line&63)) != 0 }

// Len is the number of lines.
func (s LineSet) Len() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

// Without returns the lines that other lacks.
func (s LineSet) Without(other LineSet) LineSet {
	difference := append(LineSet(nil), s...)
	for i := range min(len(s), len(other)) {
		difference[i] &^= other[i]
	}
	return difference
}

// All yields the lines in ascending order.
func (s LineSet) All(yield func(int64) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(int64(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
