package parquet_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestParquetTypes(t *testing.T) {
	minusOne := bytes.Repeat([]byte{0xFF}, 16)
	wide := parquet.Decimal(2, 38, parquet.FixedLenByteArrayType(16))
	for _, c := range []struct {
		node     parquet.Node
		value    any
		expected string
	}{
		{parquet.Decimal(2, 9, parquet.Int32Type), int32(-5), "-0.05"},
		{parquet.Decimal(4, 18, parquet.Int64Type), int64(123456789012345678), "12345678901234.5678"},
		{wide, [16]byte(minusOne), "-0.01"},
		{wide, [16]byte(append(minusOne[:8:8], make([]byte, 8)...)), "-184467440737095516.16"},
		{parquet.Decimal(0, 5, parquet.ByteArrayType), []byte{0x00, 0x80}, "128"},
		{parquet.Uint(64), uint64(math.MaxUint64), "18446744073709551615"},
		{parquet.Uint(32), uint32(math.MaxUint32), "4294967295"},
		{parquet.Int(8), int32(-7), "-7"},
		{parquet.Leaf(parquet.FloatType), float32(0.1), "0.1"},
		{parquet.Leaf(parquet.DoubleType), math.Inf(-1), "-Infinity"},
		{parquet.Leaf(parquet.BooleanType), true, "true"},
		{parquet.Date(), int32(-1), "1969-12-31"},
		{parquet.Time(parquet.Millisecond), int32(3_600_500), "01:00:00.5"},
		{parquet.Timestamp(parquet.Millisecond), int64(-1), "1969-12-31T23:59:59.999Z"},
		{parquet.TimestampAdjusted(parquet.Microsecond, false), int64(1_700_000_000_000_001), "2023-11-14T22:13:20.000001"},
		{parquet.Timestamp(parquet.Nanosecond), int64(1_700_000_000_000_000_001), "2023-11-14T22:13:20.000000001Z"},
		{parquet.Leaf(parquet.Int96Type), deprecated.Int96{1e9, 0, 2440589}, "1970-01-02T00:00:01"},
		{parquet.UUID(), [16]byte{0: 0xAB, 15: 1}, "ab000000-0000-0000-0000-000000000001"},
		{parquet.String(), "00501", "00501"},
	} {
		t.Run(c.expected, func(t *testing.T) {
			var b bytes.Buffer
			w := parquet.NewWriter(&b, parquet.NewSchema("", parquet.Group{"value": parquet.Optional(c.node)}))
			sourcetest.Must(w.WriteRows([]parquet.Row{{parquet.ValueOf(c.value).Level(0, 1, 0)}, {parquet.NullValue().Level(0, 0, 0)}}))
			sourcetest.Check(w.Close())
			sourcetest.Reader{}.AssertRecords(t, sourcetest.NewInput("a.parquet", b.String()), "1: "+c.expected, "2: ")
		})
	}
}

func TestParquetListsInEachCodec(t *testing.T) {
	type item struct {
		Tags   []string  `parquet:"tags,list"`
		Scores []float64 `parquet:"scores"`
	}
	items := []item{{[]string{`a"b`, "c\n"}, []float64{1.5, math.NaN()}}, {}}
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		t.Run(codec.String(), func(t *testing.T) {
			sourcetest.Reader{}.AssertRecords(t, sourcetest.NewInput("a.parquet", sourcetest.BuildParquet(items, parquet.Compression(codec))), `1: ["a\"b","c\u000a"]|[1.5,"NaN"]`, "2: []|[]")
		})
	}
}

func TestOnlyProjectedColumnsAreRead(t *testing.T) {
	type item struct {
		Corrupt string            `parquet:"corrupt,plain"`
		ID      int               `parquet:"id"`
		Owner   struct{ Age int } `parquet:"owner"`
		Sizes   map[string]int    `parquet:"sizes"`
		Blob    []byte            `parquet:"blob"`
	}
	content := sourcetest.BuildParquet([]item{{Corrupt: "intact", ID: 1, Blob: []byte{0xFF}}})
	input := sourcetest.NewInput("a.parquet", strings.ReplaceAll(content, "intact", "xxxxxx"))
	selectColumn := func(column string) sourcetest.Reader { return sourcetest.Reader{Columns: []string{column}} }
	selectColumn("id").AssertRecords(t, input, "1: 1")
	selectColumn("blob").AssertRecords(t, input, `1! column "blob" holds bytes that are not UTF-8 text`)
	selectColumn("corrupt").AssertError(t, input, "the Parquet file is damaged")
	selectColumn("owner").AssertError(t, input, `column "owner" is a map, a struct or a nested list`)
	selectColumn("sizes").AssertError(t, input, `column "sizes" is a map, a struct or a nested list`)
	selectColumn("id").AssertError(t, sourcetest.NewInput("a.parquet", content[:len(content)-20]), "cut short")
	selectColumn("id").AssertRecords(t, sourcetest.NewInput("a.parquet", sourcetest.BuildParquet([]item{})))
	selectColumn("blob").AssertError(t, sourcetest.NewInput("a.parquet", sourcetest.BuildParquet([]item{{Blob: make([]byte, source.MaxRecordBytes+1)}})), "line 1: the row is longer than 16 MB")
}

func readSharedParquet(t *testing.T, name string) source.Input {
	return sourcetest.NewInput(name, string(sourcetest.Must(os.ReadFile(testenv.Shared(t, filepath.Join("data/formats/parquet", name))))))
}

// The last rows are those that pyarrow reads.
func TestParquetFromOtherWriters(t *testing.T) {
	for name, c := range map[string]struct {
		rows int
		last string
	}{
		"alltypes_dictionary":    {2, "1|false|1|1|1|10|1.1|10.1|01/01/09|1|2009-01-01T00:01:00"},
		"alltypes_plain":         {8, "1|false|1|1|1|10|1.1|10.1|01/01/09|1|2009-01-01T00:01:00"},
		"alltypes_tiny_pages":    {7300, "6174|true|4|4|4|40|4.4|40.4|09/10/10|4|2010-09-09T23:34:04.11|2010|9"},
		"byte_array_decimal":     {24, "24.00"},
		"byte_stream_split.zstd": {300, "0.37005588|-0.17858909208732915"},
		"datapage_v2.snappy":     {5, "abc|5|2|true|[1,2]"},
		"fixed_length_decimal":   {24, "24.00"},
		"int32_decimal":          {24, "24.00"},
		"int32_with_null_pages":  {1000, "303403251"},
		"list_columns":           {3, `[4]|["efg",null,"hij","xyz"]`},
		"lz4_raw_compressed":     {4, "1593604801|def|7.7"},
		"rle_boolean_encoding":   {68, "true"},
		"single_nan":             {1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			input := readSharedParquet(t, name+".parquet")
			whole := sourcetest.Must(sourcetest.Reader{}.ReadAll(input))
			if last := strings.Join(whole[len(whole)-1].Cells, "|"); len(whole) != c.rows || last != c.last {
				t.Errorf("the last of %d rows is %q", len(whole), last)
			}
			sourcetest.AssertEqual(t, whole, sourcetest.Must(sourcetest.Reader{PartBytes: input.Size / 50}.ReadAll(input)))
		})
	}
	sourcetest.Reader{}.AssertError(t, readSharedParquet(t, "nested_maps.snappy.parquet"), `column "a" is a map`)
}

func TestParquetAgainstPublishedValues(t *testing.T) {
	for _, name := range []string{"delta_binary_packed", "delta_encoding_optional_column"} {
		actual := sourcetest.Must(sourcetest.Reader{PartBytes: 1000}.ReadAll(readSharedParquet(t, name+".parquet")))
		expected := sourcetest.Must(sourcetest.Reader{}.ReadAll(readSharedParquet(t, name+"_expect.csv")))
		if len(actual) == 0 {
			t.Errorf("%s has no records", name)
		}
		sourcetest.AssertEqual(t, expected, actual, cmpopts.IgnoreFields(sourcetest.Record{}, "Line", "Typed", "Raw"))
	}
	var published struct{ Values []*int64 }
	sourcetest.Check(json.Unmarshal(sourcetest.Must(os.ReadFile(testenv.Shared(t, "data/formats/parquet/int96_from_spark_expect.json"))), &published))
	actual := sourcetest.Must(sourcetest.Reader{}.ReadAll(readSharedParquet(t, "int96_from_spark.parquet")))
	for i, micros := range published.Values {
		expected := ""
		if micros != nil {
			expected = time.UnixMicro(*micros).UTC().Format("2006-01-02T15:04:05.999999")
		}
		if actual[i].Cells[0] != expected {
			t.Errorf("INT96 row %d is %q, expected %q", i+1, actual[i].Cells[0], expected)
		}
	}
}
