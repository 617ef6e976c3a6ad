// Package hashindex is the load's one hash table. It numbers 64-bit hashes in the order in which they are added,
// so that values can be kept in plain slices, in a third of the memory that a map takes.
package hashindex

import (
	"math/bits"
	"slices"
)

// Index maps hashes, which must be uniform already, to their positions.
type Index struct {
	hashes []uint64
	// A slot that is in use has a position, from 1, in the bits of mask, and bits of its hash above them.
	slots []uint32
	mask  uint32
}

// New returns an Index that takes capacity hashes without growing.
func New(capacity int) *Index {
	x := &Index{hashes: make([]uint64, 0, capacity)}
	x.resize(capacity, nil)
	return x
}

// NewOver returns an Index of the hashes at the positions that pass a test. Nothing may be added to it.
// Find may also return a hint that fails the test.
func NewOver(hashes []uint64, isIndexed func(position int) bool) *Index {
	x := &Index{hashes: hashes}
	x.resize(len(hashes), isIndexed)
	return x
}

// Grow makes room for so many more hashes.
func (x *Index) Grow(count int) {
	if x.hashes = slices.Grow(x.hashes, count); (len(x.hashes)+count)*5 > len(x.slots)*4 {
		x.resize(len(x.hashes)+count, nil)
	}
}

func (x *Index) resize(capacity int, isIndexed func(position int) bool) {
	x.slots = make([]uint32, capacity*3/2+16)
	x.mask = 1<<bits.Len(uint(len(x.slots))) - 1
	for position, hash := range x.hashes {
		if position%BatchSize == 0 {
			x.Prefetch(x.hashes[position:min(position+BatchSize, len(x.hashes))])
		}
		if isIndexed == nil || isIndexed(position) {
			*x.findSlot(hash) = uint32(hash)&^x.mask | uint32(position+1)
		}
	}
}

// findSlot returns the slot that has the hash, or the empty one where it belongs.
func (x *Index) findSlot(hash uint64) *uint32 {
	tag := uint32(hash) &^ x.mask
	for i, _ := bits.Mul64(hash, uint64(len(x.slots))); ; i++ {
		if i == uint64(len(x.slots)) {
			i = 0
		}
		if slot := x.slots[i]; slot == 0 || slot&^x.mask == tag && x.hashes[slot&x.mask-1] == hash {
			return &x.slots[i]
		}
	}
}

// Len is the number of hashes.
func (x *Index) Len() int { return len(x.hashes) }

// At returns the hash at a position.
func (x *Index) At(position int) uint64 { return x.hashes[position] }

// Find returns the position of a hash, or -1. It tries the position hint first, which saves a cache miss
// when hashes are looked up in the order in which they were added.
func (x *Index) Find(hash uint64, hint int) int {
	if hint < len(x.hashes) && x.hashes[hint] == hash {
		return hint
	}
	return int(*x.findSlot(hash)&x.mask) - 1
}

// Add returns the position of a hash, which is the last one if the hash is new. hint is as for Find.
func (x *Index) Add(hash uint64, hint int) (position int, isNew bool) {
	if hint < len(x.hashes) && x.hashes[hint] == hash {
		return hint, false
	}
	slot := x.findSlot(hash)
	if *slot != 0 {
		return int(*slot&x.mask) - 1, false
	}
	x.hashes = append(x.hashes, hash)
	*slot = uint32(hash)&^x.mask | uint32(len(x.hashes))
	if len(x.hashes)*5 > len(x.slots)*4 {
		x.Grow(len(x.hashes) / 2)
	}
	return len(x.hashes) - 1, true
}

// BatchSize is how many hashes are worth a call of Prefetch.
const BatchSize = 64

// Prefetch loads the slots of some hashes into the processor's cache. The loads do not depend on one another,
// so it waits for all of them together.
func (x *Index) Prefetch(hashes []uint64) {
	var sum uint32
	for _, hash := range hashes {
		i, _ := bits.Mul64(hash, uint64(len(x.slots)))
		sum += x.slots[i]
	}
	use(sum)
}

// use keeps the compiler from eliminating the loads behind a value.
//
//go:noinline
func use(uint32) {}
