package cell

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/pipeline"
)

// AppendText spells the bytes that a Parser made as text that PostgreSQL casts
// back to the same value, whatever its settings.
func AppendText(dst []byte, typ pipeline.Type, value []byte) []byte {
	switch typ {
	case pipeline.Integer:
		return strconv.AppendInt(dst, int64At(value), 10)
	case pipeline.Decimal:
		return appendNumericText(dst, value)
	case pipeline.Float:
		return strconv.AppendFloat(dst, math.Float64frombits(binary.BigEndian.Uint64(value)), 'f', -1, 64)
	case pipeline.Boolean:
		return strconv.AppendBool(dst, value[0] == 1)
	case pipeline.Date:
		return timeAt(int32At(value)*dayMicros).AppendFormat(dst, time.DateOnly)
	case pipeline.Timestamp:
		return timeAt(int64At(value)).AppendFormat(dst, "2006-01-02 15:04:05.999999")
	case pipeline.TimestampTZ:
		return append(AppendText(dst, pipeline.Timestamp, value), 'Z')
	case pipeline.Interval:
		dst = fmt.Appendf(dst, "P%dM%dDT", int32At(value[12:]), int32At(value[8:]))
		return append(appendSeconds(dst, int64At(value)), 'S')
	case pipeline.List:
		return appendListText(dst, value)
	}
	return append(dst, value...)
}

// AppendForRules spells the bytes that a Parser made as rule.Checker takes them.
func AppendForRules(dst []byte, typ pipeline.Type, value []byte) []byte {
	switch typ {
	case pipeline.TimestampTZ:
		return AppendText(dst, pipeline.Timestamp, value)
	case pipeline.Interval:
		// PostgreSQL too compares a month as 30 days. The bound prevents overflow.
		const most = maxMicros / dayMicros
		days := min(most, max(-most, int32At(value[12:])*30+int32At(value[8:])))
		return appendSeconds(dst, days*dayMicros+int64At(value))
	case pipeline.List:
		separator := ""
		for item := range Items(value) {
			dst, separator = append(append(dst, separator...), item...), rule.ItemSeparator
		}
		return dst
	}
	return AppendText(dst, typ, value)
}

func int64At(value []byte) int64 { return int64(binary.BigEndian.Uint64(value)) }
func int32At(value []byte) int64 { return int64(int32(binary.BigEndian.Uint32(value))) }
func int16At(value []byte) int   { return int(int16(binary.BigEndian.Uint16(value))) }

func timeAt(micros int64) time.Time { return time.UnixMicro(micros - unixEpochDay*dayMicros).UTC() }

func appendSeconds(dst []byte, micros int64) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	dst = strconv.AppendInt(dst, micros/secondMicros, 10)
	if micros%secondMicros == 0 {
		return dst
	}
	return bytes.TrimRight(fmt.Appendf(dst, ".%06d", micros%secondMicros), "0")
}

func appendNumericText(dst, value []byte) []byte {
	groups, weight, places := int16At(value), int16At(value[2:]), int16At(value[6:])
	if int16At(value[4:]) == numericNegative {
		dst = append(dst, '-')
	}
	started := false
	for power := max(0, weight*4+3); power >= -places; power-- {
		digit := 0
		if group := weight - power>>2; group >= 0 && group < groups {
			digit = int16At(value[8+2*group:]) / [4]int{1, 10, 100, 1000}[power&3] % 10
		}
		if power == -1 {
			dst = append(dst, '.')
		}
		if started = started || digit != 0 || power == 0; started {
			dst = append(dst, byte('0'+digit))
		}
	}
	return dst
}

func appendListText(dst, value []byte) []byte {
	dst = append(dst, '{')
	separator := ""
	for item := range Items(value) {
		dst, separator = append(dst, separator...), ","
		if item == nil {
			dst = append(dst, "NULL"...)
			continue
		}
		dst = append(dst, '"')
		for _, b := range item {
			if b == '"' || b == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, b)
		}
		dst = append(dst, '"')
	}
	return append(dst, '}')
}
