package mine

// Baskets holds baskets compactly: each distinct item once, and every basket
// as a run of item numbers in one slice. The zero value is empty and ready.
type Baskets struct {
	ids   map[string]int32
	names []string
	// lastCall is, for each item, the last call of Add that had it.
	lastCall  []int
	callCount int
	items     []int32
	ends      []int32
}

// Add keeps a basket if the number of its distinct items is within the bounds,
// where 0 is no bound. It does not retain the bytes.
func (b *Baskets) Add(items [][]byte, minSize, maxSize int) {
	b.callCount++
	start := len(b.items)
	for _, item := range items {
		if id := b.intern(item); b.lastCall[id] != b.callCount {
			b.lastCall[id] = b.callCount
			b.items = append(b.items, id)
		}
	}
	if size := len(b.items) - start; size < minSize || maxSize > 0 && size > maxSize {
		b.items = b.items[:start]
		return
	}
	b.ends = append(b.ends, int32(len(b.items)))
}

// Len is the number of baskets kept.
func (b *Baskets) Len() int { return len(b.ends) }

func (b *Baskets) intern(item []byte) int32 {
	if id, ok := b.ids[string(item)]; ok {
		return id
	}
	if b.ids == nil {
		b.ids = map[string]int32{}
	}
	id, name := int32(len(b.names)), string(item)
	b.ids[name] = id
	b.names = append(b.names, name)
	b.lastCall = append(b.lastCall, 0)
	return id
}
