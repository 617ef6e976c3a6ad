package workbook

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// maxSharedStrings limits the strings of a StringTable.
const maxSharedStrings = 1 << 25

const offsetBytes = 8

// StringTable holds a workbook's shared strings in bounded memory. The zero value is empty.
type StringTable struct {
	text decompress.Buffer
	// ranges has the offset in text of each string, and then that of its end.
	ranges decompress.Buffer
	buffer [2 * offsetBytes]byte
}

// Len returns the number of strings.
func (t *StringTable) Len() int { return int(max(t.ranges.Size()/offsetBytes-1, 0)) }

// Add appends one string.
func (t *StringTable) Add(text []byte) error {
	if t.Len() == maxSharedStrings {
		return NewLimitError(maxSharedStrings, "distinct texts")
	}
	offsets := t.buffer[:0]
	if t.Len() == 0 {
		offsets = binary.LittleEndian.AppendUint64(offsets, 0)
	}
	if _, err := t.text.Write(text); err != nil {
		return err
	}
	_, err := t.ranges.Write(binary.LittleEndian.AppendUint64(offsets, uint64(t.text.Size())))
	return err
}

// AppendString appends the string at index, which is below Len, to buffer.
func (t *StringTable) AppendString(buffer []byte, index int) ([]byte, error) {
	if _, err := t.ranges.ReadAt(t.buffer[:], int64(index)*offsetBytes); err != nil {
		return nil, err
	}
	start := binary.LittleEndian.Uint64(t.buffer[:])
	length := int(binary.LittleEndian.Uint64(t.buffer[offsetBytes:]) - start)
	buffer = slices.Grow(buffer, length)[:len(buffer)+length]
	_, err := t.text.ReadAt(buffer[len(buffer)-length:], int64(start))
	return buffer, err
}

// Close releases the table's temporary files.
func (t *StringTable) Close() error { return errors.Join(t.text.Close(), t.ranges.Close()) }
