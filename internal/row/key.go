package row

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/pipeline"
)

// KeyHasher hashes the values of some columns, so that values which PostgreSQL takes as equal have one hash.
// It is for one goroutine.
type KeyHasher struct {
	names  []string
	types  []pipeline.Type
	buffer []byte
	// fields are the columns of decoder, and values their last values.
	decoder *Decoder
	fields  []*field
	values  [][]byte
}

// NewKeyHasher returns a KeyHasher for the named columns of t.
func NewKeyHasher(t *pipeline.Table, names []string) *KeyHasher {
	h := &KeyHasher{names: names, values: make([][]byte, len(names))}
	for _, name := range names {
		column, _ := t.Column(name)
		h.types = append(h.types, column.Type)
	}
	return h
}

// Hash takes values in PostgreSQL's binary format, and decimals without trailing zeros.
// It returns false if one is NULL. The hash of no columns is 0.
func (h *KeyHasher) Hash(values [][]byte) (uint64, bool) {
	if len(values) == 0 {
		return 0, true
	}
	h.buffer = h.buffer[:0]
	for i, value := range values {
		switch start := len(h.buffer); {
		case value == nil:
			return 0, false
		case h.types[i] == pipeline.Decimal:
			h.buffer = append(cell.AppendText(h.buffer, pipeline.Decimal, value), 0)
		case h.types[i] == pipeline.Float && binary.BigEndian.Uint64(value) == 1<<63:
			h.buffer = append(h.buffer, make([]byte, 8)...) // -0 equals 0
		case h.types[i] == pipeline.Interval:
			const dayMicros, monthDays = 24 * 3600 * 1e6, 30
			days := int64(int32(binary.BigEndian.Uint32(value[8:]))) + int64(int32(binary.BigEndian.Uint32(value[12:])))*monthDays
			h.buffer = binary.BigEndian.AppendUint64(h.buffer, binary.BigEndian.Uint64(value)+uint64(days*dayMicros))
		default:
			h.buffer = append(h.buffer, value...)
			if h.types[i] == pipeline.Text {
				h.buffer = binary.BigEndian.AppendUint16(h.buffer, uint16(len(h.buffer)-start))
			}
		}
	}
	return xxh3.Hash(h.buffer), true
}

// HashDecoded is Hash for the last record of d, even a rejected one. It returns false if a value is blank or failed.
func (h *KeyHasher) HashDecoded(d *Decoder) (uint64, bool) {
	if h.decoder != d {
		h.decoder, h.fields = d, h.fields[:0]
		for _, name := range h.names {
			h.fields = append(h.fields, d.byName[name])
		}
	}
	for i, f := range h.fields {
		if f.blank() || f.problem != "" {
			return 0, false
		}
		h.values[i] = d.value(f)
	}
	return h.Hash(h.values)
}

// CutField returns the bytes of a decoded row before and after its field at index.
func CutField(decoded []byte, index int) (before, after []byte) {
	start, end := 0, 0
	for range index + 1 {
		start, end = end, end+lengthSize
		if length := binary.BigEndian.Uint32(decoded[start:]); length != nullLength {
			end += int(length)
		}
	}
	return decoded[:start], decoded[end:]
}
