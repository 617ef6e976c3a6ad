package hashindex_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/waybill-etl/waybill/internal/load/hashindex"
)

func TestIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, generateHash := range map[string]func() uint64{
		"uniform":                 func() uint64 { return random.Uint64N(5000) * 0x9e3779b97f4a7c15 },
		"first slot, and zero":    func() uint64 { return random.Uint64N(500) },
		"last slot, so they wrap": func() uint64 { return math.MaxUint64 - random.Uint64N(500) },
		"equal tags":              func() uint64 { return random.Uint64N(5000) * 0x9e3779b9 << 32 },
	} {
		index, positions := hashindex.New(0), map[uint64]int{}
		for range 10_000 {
			hash, hint := generateHash(), random.IntN(len(positions)+2)
			expected, isKnown := positions[hash]
			if found := index.Find(hash, hint); isKnown && found != expected || !isKnown && found != -1 {
				t.Fatalf("%s: Find(%#x, %d) = %d, expected %d if known (%t) and otherwise -1", name, hash, hint, found, expected, isKnown)
			}
			if !isKnown {
				expected = len(positions)
				positions[hash] = expected
			}
			if position, isNew := index.Add(hash, hint); position != expected || isNew == isKnown || index.At(position) != hash || index.Len() != len(positions) {
				t.Fatalf("%s: Add(%#x, %d) = %d, %t with %d hashes, expected %d, %t with %d", name, hash, hint, position, isNew, index.Len(), expected, !isKnown, len(positions))
			}
		}
	}
}
