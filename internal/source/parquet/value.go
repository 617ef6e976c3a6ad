package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// maxScale is the largest scale of PostgreSQL's numeric.
const maxScale = 1000

// wideTimestampBytes is the length of a TIMESTAMP that is stored as a FIXED_LEN_BYTE_ARRAY.
const wideTimestampBytes = 12

// valueFormatter formats the values of one Parquet type as text.
type valueFormatter struct {
	appendValue   func([]byte, parquet.Value) []byte // nil for byte arrays, which are used unchanged
	isJSONLiteral bool                               // the text needs no quotes in a JSON array
}

func getLogicalType(t parquet.Type) thrift.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// isAnnotationDropped reports whether parquet-go has discarded the annotation of element,
// which it does for one that it does not expect on that physical type.
func isAnnotationDropped(t parquet.Type, element *thrift.SchemaElement) bool {
	return getLogicalType(t) == nil && (element.LogicalType.Value != nil || element.ConvertedType.Valid)
}

func describeType(t parquet.Type, element *thrift.SchemaElement) string {
	if isAnnotationDropped(t, element) && element.LogicalType.Value != nil {
		return fmt.Sprintf("%s on %s", element.LogicalType.Value, t)
	}
	return t.String()
}

func selectFormatter(t parquet.Type, element *thrift.SchemaElement, declaredType pipeline.Type) (_ valueFormatter, isSupported bool) {
	if isAnnotationDropped(t, element) {
		timestamp, isTimestamp := element.LogicalType.Value.(*thrift.TimestampType)
		return valueFormatter{appendValue: func(b []byte, v parquet.Value) []byte {
			return appendWideTimestamp(b, v.ByteArray(), timestamp)
		}}, isTimestamp && t.Kind() == parquet.FixedLenByteArray && t.Length() == wideTimestampBytes
	}
	switch logical := getLogicalType(t).(type) {
	case nil:
		return selectPhysicalFormatter(t.Kind(), declaredType), true
	case *thrift.Float16Type:
		return valueFormatter{func(b []byte, v parquet.Value) []byte {
			return source.AppendFloat(b, float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()), 64)
		}, true}, true
	case *thrift.StringType, *thrift.EnumType, *thrift.JsonType, *thrift.NullType:
		return valueFormatter{}, true
	case *thrift.IntType:
		if logical.IsSigned {
			return selectPhysicalFormatter(t.Kind(), declaredType), true
		}
		return valueFormatter{appendUnsigned, true}, true
	case *thrift.DecimalType:
		scale := int(logical.Scale)
		return valueFormatter{func(b []byte, v parquet.Value) []byte { return appendDecimal(b, v, scale) }, true}, 0 <= scale && scale <= maxScale
	case *thrift.DateType:
		return valueFormatter{appendValue: func(b []byte, v parquet.Value) []byte {
			return source.AppendDate(b, time.Unix(int64(v.Int32())*source.SecondsPerDay, 0).UTC())
		}}, true
	case *thrift.TimeType:
		unit := getUnitDuration(logical.Unit)
		return valueFormatter{appendValue: func(b []byte, v parquet.Value) []byte {
			return source.AppendTimeOfDay(b, time.Unix(0, getInteger(v)*int64(unit)).UTC())
		}}, true
	case *thrift.TimestampType:
		unit := int64(getUnitDuration(logical.Unit))
		perSecond := int64(time.Second) / unit
		return valueFormatter{appendValue: func(b []byte, v parquet.Value) []byte {
			return source.AppendTimestamp(b, time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*unit).UTC(), logical.IsAdjustedToUTC)
		}}, true
	case *thrift.UUIDType:
		return valueFormatter{appendValue: func(b []byte, v parquet.Value) []byte {
			id := v.ByteArray()
			return fmt.Appendf(b, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}}, true
	}
	return valueFormatter{}, false
}

func selectPhysicalFormatter(kind parquet.Kind, declaredType pipeline.Type) valueFormatter {
	switch kind {
	case parquet.Boolean:
		return valueFormatter{func(b []byte, v parquet.Value) []byte { return strconv.AppendBool(b, v.Boolean()) }, true}
	case parquet.Int32, parquet.Int64:
		return valueFormatter{func(b []byte, v parquet.Value) []byte { return strconv.AppendInt(b, getInteger(v), 10) }, true}
	case parquet.Float:
		return valueFormatter{func(b []byte, v parquet.Value) []byte { return source.AppendFloat(b, float64(v.Float()), 32) }, true}
	case parquet.Double:
		return valueFormatter{func(b []byte, v parquet.Value) []byte { return source.AppendFloat(b, v.Double(), 64) }, true}
	case parquet.Int96:
		// INT96 does not say whether it is an instant, so the column's type does.
		return valueFormatter{appendValue: func(b []byte, v parquet.Value) []byte {
			return source.AppendTimestamp(b, decodeInt96(v), declaredType == pipeline.TimestampTZ)
		}}
	}
	return valueFormatter{}
}

func getUnitDuration(unit thrift.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *thrift.MilliSeconds:
		return time.Millisecond
	case *thrift.MicroSeconds:
		return time.Microsecond
	}
	return time.Nanosecond
}

func getInteger(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(b []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(b, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(b, v.Uint64(), 10)
}

// decodeInt96 decodes nanoseconds and a Julian day. It computes in microseconds with
// int64 overflow, because Spark writes distant dates that way.
func decodeInt96(v parquet.Value) time.Time {
	const unixEpochDay = 2440588
	words := v.Int96()
	nanos, days := int64(words[1])<<32|int64(words[0]), int64(int32(words[2]))-unixEpochDay
	return time.UnixMicro(days*source.SecondsPerDay*1e6 + nanos/1e3).Add(time.Duration(nanos % 1e3)).UTC()
}

// appendWideTimestamp appends a little-endian, signed 96-bit count of units since the Unix epoch.
func appendWideTimestamp(b, stored []byte, timestamp *thrift.TimestampType) []byte {
	const maxSeconds = 1 << 50 // far beyond any column type, and within the range of time.Time
	unit := getUnitDuration(timestamp.Unit)
	count := big.NewInt(int64(int32(binary.LittleEndian.Uint32(stored[8:]))))
	count.Add(count.Lsh(count, 64), new(big.Int).SetUint64(binary.LittleEndian.Uint64(stored)))
	seconds, fraction := new(big.Int).DivMod(count, big.NewInt(int64(time.Second/unit)), new(big.Int))
	if seconds.CmpAbs(big.NewInt(maxSeconds)) > 0 {
		return fmt.Appendf(b, "%d seconds from 1970", seconds)
	}
	return source.AppendTimestamp(b, time.Unix(seconds.Int64(), fraction.Int64()*int64(unit)).UTC(), timestamp.IsAdjustedToUTC)
}

func appendDecimal(b []byte, v parquet.Value, scale int) []byte {
	first := len(b)
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		b = strconv.AppendInt(b, getInteger(v), 10)
	} else {
		b = appendTwosComplement(b, v.ByteArray())
	}
	if scale == 0 {
		return b
	}
	if b[first] == '-' {
		first++
	}
	for len(b)-first <= scale {
		b = slices.Insert(b, first, '0')
	}
	return slices.Insert(b, len(b)-scale, '.')
}

func appendTwosComplement(b, bigEndian []byte) []byte {
	var small int64
	negative := len(bigEndian) > 0 && bigEndian[0] >= 0x80
	if negative {
		small = -1
	}
	for _, digit := range bigEndian {
		if small > math.MaxInt64>>8 || small < math.MinInt64>>8 {
			large := new(big.Int).SetBytes(bigEndian)
			if negative {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
			}
			return large.Append(b, 10)
		}
		small = small<<8 | int64(digit)
	}
	return strconv.AppendInt(b, small, 10)
}
