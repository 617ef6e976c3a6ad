package pg

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Rows are rows in the binary format of COPY.
type Rows []byte

// Row starts a row of so many fields.
func (r Rows) Row(fields int) Rows { return binary.BigEndian.AppendUint16(r, uint16(fields)) }

// Int adds a bigint.
func (r Rows) Int(value int64) Rows {
	return binary.BigEndian.AppendUint64(append(r, 0, 0, 0, 8), uint64(value))
}

// Null adds a NULL.
func (r Rows) Null() Rows { return append(r, 0xff, 0xff, 0xff, 0xff) }

// Int32 adds an integer.
func (r Rows) Int32(value int32) Rows {
	return binary.BigEndian.AppendUint32(append(r, 0, 0, 0, 4), uint32(value))
}

// Text adds a text or json value.
func (r Rows) Text(value string) Rows {
	return append(binary.BigEndian.AppendUint32(r, uint32(len(value))), value...)
}

// Bytes adds a bytea, text or json value.
func (r Rows) Bytes(value []byte) Rows {
	return append(binary.BigEndian.AppendUint32(r, uint32(len(value))), value...)
}

// Micros is a moment as the bigint that stands for it in COPY.
func Micros(moment time.Time) int64 {
	return moment.UnixMicro() - time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// ParseMicros is the inverse of Micros.
func ParseMicros(micros int64) time.Time {
	return time.UnixMicro(micros - Micros(time.Unix(0, 0))).UTC()
}

// CopyInto sends the rows to a table, named with its columns.
func (r Rows) CopyInto(ctx context.Context, tx pgx.Tx, target string) error {
	if len(r) == 0 {
		return nil
	}
	const header, trailer = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"
	stream := io.MultiReader(strings.NewReader(header), bytes.NewReader(r), strings.NewReader(trailer))
	_, err := tx.Conn().PgConn().CopyFrom(ctx, stream, "COPY "+target+" FROM STDIN (FORMAT binary)")
	return err
}

// Elements yields those of an array in binary format, with nil for NULL.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		dimensions := binary.BigEndian.Uint32(array)
		for rest := array[12+8*dimensions:]; len(rest) > 0; {
			var element []byte
			size := int32(binary.BigEndian.Uint32(rest))
			if rest = rest[4:]; size >= 0 {
				element, rest = rest[:size], rest[size:]
			}
			if !yield(element) {
				return
			}
		}
	}
}
