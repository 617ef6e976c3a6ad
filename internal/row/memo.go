package row

import "github.com/zeebo/xxh3"

// memo remembers short values that passed a column's rules. Most checked columns
// have few distinct values, so most rows never reach the validator. A value has
// one place, and replaces whatever is there.
type memo [4096]struct {
	// size is one more than the value's length, so that 0 is an unused place.
	size  uint8
	value [31]byte
}

func (m *memo) has(value []byte) bool {
	place := &m[xxh3.Hash(value)%uint64(len(m))]
	return int(place.size) == len(value)+1 && string(place.value[:len(value)]) == string(value)
}

func (m *memo) add(value []byte) {
	if place := &m[xxh3.Hash(value)%uint64(len(m))]; len(value) <= len(place.value) {
		place.size = uint8(copy(place.value[:], value) + 1)
	}
}
