package export

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	"github.com/waybill-etl/waybill/internal/pg"
)

// parquetColumn turns one selected value, in PostgreSQL's binary format, into Parquet's.
type parquetColumn struct {
	node     parquet.Node
	selected string
	// value is nil for a list of text.
	value func([]byte) parquet.Value
}

// PostgreSQL counts time from 2000, and Parquet from 1970.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 3600 * 1_000_000
)

// chooseColumn picks the Parquet type that holds all of a column's values exactly, or else text.
func chooseColumn(ctx context.Context, tx pgx.Tx, name string, oid uint32) (parquetColumn, error) {
	text := parquetColumn{parquet.String(), name + "::text", parquet.ByteArrayValue}
	allRowsSatisfy := func(condition string) (bool, error) {
		return pg.QueryValue[bool](ctx, tx, "SELECT coalesce(bool_and("+condition+"), true) FROM "+exportTable)
	}
	switch oid {
	case pgtype.BoolOID:
		return parquetColumn{parquet.Leaf(parquet.BooleanType), name, func(b []byte) parquet.Value { return parquet.BooleanValue(b[0] != 0) }}, nil
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return parquetColumn{parquet.Int(64), name + "::int8", newInt64Converter(0)}, nil
	case pgtype.Float4OID, pgtype.Float8OID:
		return parquetColumn{parquet.Leaf(parquet.DoubleType), name + "::float8", func(b []byte) parquet.Value {
			return parquet.DoubleValue(math.Float64frombits(binary.BigEndian.Uint64(b)))
		}}, nil
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		if finite, err := allRowsSatisfy("isfinite(" + name + ")"); !finite {
			return text, err
		}
		if oid != pgtype.DateOID {
			return parquetColumn{parquet.TimestampAdjusted(parquet.Microsecond, oid == pgtype.TimestamptzOID), name, newInt64Converter(epochMicros)}, nil
		}
		return parquetColumn{parquet.Date(), name, func(b []byte) parquet.Value {
			return parquet.Int32Value(int32(binary.BigEndian.Uint32(b)) + epochDays)
		}}, nil
	case pgtype.NumericOID:
		scale, err := pg.QueryValue[int](ctx, tx, "SELECT coalesce(max(scale("+name+")), 0) FROM "+exportTable)
		if err != nil || scale > maxDecimalDigits {
			return text, err
		}
		if fits, err := allRowsSatisfy(fmt.Sprintf("abs(%s) < 1e%d", name, maxDecimalDigits-scale)); !fits {
			return text, err
		}
		return parquetColumn{parquet.Decimal(scale, maxDecimalDigits, parquet.FixedLenByteArrayType(16)), fmt.Sprintf("trunc(%s * 1e%d)::text", name, scale), convertDecimal}, nil
	case pgtype.TextArrayOID:
		return parquetColumn{node: parquet.List(parquet.Optional(parquet.String())), selected: name}, nil
	}
	return text, nil
}

func newInt64Converter(offset int64) func([]byte) parquet.Value {
	return func(b []byte) parquet.Value { return parquet.Int64Value(int64(binary.BigEndian.Uint64(b)) + offset) }
}

// maxDecimalDigits is the precision that 16 bytes hold, and the maximum that common readers accept.
const maxDecimalDigits = 38

var twosComplement = new(big.Int).Lsh(big.NewInt(1), 128)

func convertDecimal(digits []byte) parquet.Value {
	unscaled, _ := new(big.Int).SetString(string(digits), 10) // the query returns an integer
	if unscaled.Sign() < 0 {
		unscaled.Add(unscaled, twosComplement)
	}
	return parquet.FixedLenByteArrayValue(unscaled.FillBytes(make([]byte, 16)))
}

// appendTo adds a value with its levels, which for a list count the list, an element and its text.
func (c parquetColumn) appendTo(row parquet.Row, index int, value []byte) parquet.Row {
	switch {
	case value == nil:
		return append(row, parquet.NullValue().Level(0, 0, index))
	case c.value != nil:
		return append(row, c.value(value).Level(0, 1, index))
	}
	repetition := 0
	for element := range pg.Elements(value) {
		if element == nil {
			row = append(row, parquet.NullValue().Level(repetition, 2, index))
		} else {
			row = append(row, parquet.ByteArrayValue(element).Level(repetition, 3, index))
		}
		repetition = 1
	}
	if repetition == 0 {
		return append(row, parquet.NullValue().Level(0, 1, index))
	}
	return row
}
