package parquet_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	wire "github.com/parquet-go/parquet-go/encoding/thrift"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

// buildColumn returns a file whose only column, "value", has the given values.
func buildColumn[Value any](node parquet.Node, values []Value, options ...parquet.WriterOption) string {
	var b bytes.Buffer
	w := parquet.NewWriter(&b, append(options, parquet.NewSchema("", parquet.Group{"value": parquet.Optional(node)}))...)
	for _, value := range values {
		sourcetest.Must(w.WriteRows([]parquet.Row{{parquet.ValueOf(value).Level(0, 1, 0)}}))
	}
	sourcetest.Check(w.Close())
	return b.String()
}

func rewriteFooter(content string, rewrite func(*thrift.FileMetaData)) source.Input {
	metadata := sourcetest.Must(parquet.OpenFile(strings.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true))).Metadata()
	rewrite(metadata)
	footer := sourcetest.Must(wire.Marshal(new(wire.CompactProtocol), metadata))
	end := len(content) - 8 - int(binary.LittleEndian.Uint32([]byte(content[len(content)-8:])))
	return sourcetest.NewInput("a.parquet", content[:end]+string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))))+"PAR1")
}

// rewriteFirstPage changes the header of the first page of a file from buildColumn.
func rewriteFirstPage(content string, rewrite func(*thrift.PageHeader)) source.Input {
	const start = len("PAR1")
	var header thrift.PageHeader
	reader := new(wire.CompactProtocol).NewReaderFromBytes([]byte(content[start:]))
	sourcetest.Check(wire.NewDecoder(reader).Decode(&header))
	rewrite(&header)
	encoded := sourcetest.Must(wire.Marshal(new(wire.CompactProtocol), &header))
	return rewriteFooter(content[:start]+string(encoded)+content[start+reader.BytesRead():], func(metadata *thrift.FileMetaData) {
		metadata.RowGroups[0].Columns[0].MetaData.TotalCompressedSize += int64(len(encoded) - reader.BytesRead())
	})
}

func annotate(content string, annotation thrift.LogicalTypeValue) source.Input {
	return rewriteFooter(content, func(metadata *thrift.FileMetaData) { metadata.Schema[1].LogicalType.Value = annotation })
}

func TestFloat16(t *testing.T) {
	content := buildColumn(parquet.Leaf(parquet.FixedLenByteArrayType(2)), [][2]byte{{0x00, 0x3E}, {0xFF, 0xFB}, {0x01, 0x00}, {0x00, 0x7C}, {0x00, 0x7E}})
	sourcetest.Reader{}.AssertRecords(t, annotate(content, &thrift.Float16Type{}), "1: 1.5", "2: -65504", "3: 0.00000005960464477539063", "4: Infinity", "5: NaN")
}

func TestTwelveByteTimestamps(t *testing.T) {
	for unit, perSecond := range map[parquet.TimeUnit]int64{parquet.Millisecond: 1e3, parquet.Microsecond: 1e6, parquet.Nanosecond: 1e9} {
		var values [][12]byte
		for _, millis := range []int64{-500, 253402300799_000, -62135596800_000} {
			count := new(big.Int).Mul(big.NewInt(millis), big.NewInt(perSecond/1e3))
			stored := count.Mod(count, new(big.Int).Lsh(big.NewInt(1), 96)).FillBytes(make([]byte, 12))
			slices.Reverse(stored)
			values = append(values, [12]byte(stored))
		}
		content := buildColumn(parquet.Leaf(parquet.FixedLenByteArrayType(12)), values)
		for isInstant, zone := range map[bool]string{true: "Z", false: ""} {
			sourcetest.Reader{}.AssertRecords(t, annotate(content, &thrift.TimestampType{IsAdjustedToUTC: isInstant, Unit: unit.TimeUnit()}),
				"1: 1969-12-31T23:59:59.5"+zone, "2: 9999-12-31T23:59:59"+zone, "3: 0001-01-01T00:00:00"+zone)
		}
	}
}

func TestUnsupportedFeatureIsNamed(t *testing.T) {
	content := buildColumn(parquet.Leaf(parquet.DoubleType), []float64{1.5}, parquet.DataPageVersion(1))
	rewriteChunk := func(rewrite func(*thrift.ColumnChunk)) source.Input {
		return rewriteFooter(content, func(metadata *thrift.FileMetaData) { rewrite(&metadata.RowGroups[0].Columns[0]) })
	}
	setEncoding := func(encoding thrift.Encoding) source.Input {
		return rewriteFirstPage(content, func(header *thrift.PageHeader) { header.DataPageHeader.V.Encoding = encoding })
	}
	footerLength := binary.LittleEndian.Uint32([]byte(content[len(content)-8:]))
	const signatureBytes = 28
	signed := content[:len(content)-8] + string(binary.LittleEndian.AppendUint32(make([]byte, signatureBytes), footerLength+signatureBytes)) + "PAR1"
	for _, c := range []struct {
		input    source.Input
		expected string
	}{
		{sourcetest.NewInput("a.parquet", strings.ReplaceAll(content, "PAR1", "PARE")), "the Parquet file is encrypted"},
		{sourcetest.NewInput("a.parquet", signed), "the Parquet file is encrypted"},
		{setEncoding(40), `column "value" has the encoding number 40, which is not supported`},
		{rewriteChunk(func(chunk *thrift.ColumnChunk) { chunk.MetaData.Codec = thrift.LZO }), "the codec LZO, which is not supported"},
		{rewriteChunk(func(chunk *thrift.ColumnChunk) { chunk.MetaData.Codec = 40 }), "the codec number 40, which is not supported"},
		{rewriteChunk(func(chunk *thrift.ColumnChunk) { chunk.FilePath = "part-0.parquet" }), `is stored in another file, "part-0.parquet"`},
		{annotate(content, &thrift.UUIDType{}), `column "value" has the Parquet type UUID on DOUBLE`},
		{annotate(buildColumn(parquet.Leaf(parquet.ByteArrayType), []string{"a"}), &thrift.BsonType{}), `column "value" has the Parquet type BSON`},
	} {
		sourcetest.Reader{}.AssertError(t, c.input, c.expected)
	}
}

func TestCorruptLZ4PageIsAnError(t *testing.T) {
	input := rewriteFooter(buildColumn(parquet.String(), []string{strings.Repeat("\xFF", 20)}, parquet.DataPageVersion(1)), func(metadata *thrift.FileMetaData) {
		metadata.RowGroups[0].Columns[0].MetaData.Codec = thrift.Lz4Raw
	})
	sourcetest.Reader{}.AssertError(t, input, "the Parquet file is damaged")
}

func TestDeltaByteArraysInEachCodec(t *testing.T) {
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		for version := 1; version <= 2; version++ {
			content := buildColumn(parquet.Encoded(parquet.String(), &parquet.DeltaByteArray), []string{"bolt", "bolts"}, parquet.Compression(codec), parquet.DataPageVersion(version))
			sourcetest.Reader{}.AssertRecords(t, sourcetest.NewInput(fmt.Sprintf("%s %d.parquet", codec, version), content), "1: bolt", "2: bolts")
		}
	}
}

func TestSmallFileWithHugeContentIsRefused(t *testing.T) {
	const tooLarge = "take over 64 MB of memory"
	small := buildColumn(parquet.String(), []string{"a"}, parquet.DataPageVersion(1), parquet.Compression(&parquet.Zstd))
	// The writer would keep statistics of the values, and so store them whole.
	options := []parquet.WriterOption{parquet.Compression(&parquet.Zstd), parquet.PageBufferSize(1 << 30), parquet.SkipPageBounds("value"), parquet.SkipPageStatistics("value")}
	cell := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		input    source.Input
		expected string
	}{
		"page size":   {rewriteFirstPage(small, func(header *thrift.PageHeader) { header.UncompressedPageSize = 1 << 30 }), tooLarge},
		"value count": {rewriteFirstPage(small, func(header *thrift.PageHeader) { header.DataPageHeader.V.NumValues = 1 << 30 }), "take over 256 MB of memory"},
		"prefixes":    {sourcetest.NewInput("a.parquet", buildColumn(parquet.Encoded(parquet.String(), &parquet.DeltaByteArray), slices.Repeat([]string{cell}, 66), options...)), tooLarge},
		"dictionary":  {sourcetest.NewInput("a.parquet", buildColumn(parquet.Encoded(parquet.String(), &parquet.RLEDictionary), slices.Repeat([]string{cell}, 260), options...)), "expands to over 200 times"},
	} {
		t.Run(name, func(t *testing.T) { sourcetest.AssertSourceError(t, sourcetest.Reader{}.Discard(c.input), c.expected) })
	}
}

func TestWideFileWithLongRunsIsRead(t *testing.T) {
	const columnCount, rowCount = 30, 500_000
	group := parquet.Group{}
	for i := range columnCount {
		group[fmt.Sprint("c", i)] = parquet.Encoded(parquet.Int(32), &parquet.RLEDictionary)
	}
	var b bytes.Buffer
	w := parquet.NewWriter(&b, parquet.NewSchema("", group), parquet.PageBufferSize(1<<21))
	for i, column := range w.ColumnWriters() {
		sourcetest.Must(column.WriteRowValues(slices.Repeat([]parquet.Value{parquet.Int32Value(1).Level(0, 0, i)}, rowCount)))
	}
	sourcetest.Check(w.Close())
	if err := (sourcetest.Reader{}).Discard(sourcetest.NewInput("a.parquet", b.String())); err != nil {
		t.Errorf("a file of %d bytes: %v", b.Len(), err)
	}
}

// FuzzParquet checks that any bytes give records or a *source.Error.
func FuzzParquet(f *testing.F) {
	f.Add(buildColumn(parquet.Encoded(parquet.String(), &parquet.DeltaByteArray), []string{"bolt", "bolts"}))
	f.Add(buildColumn(parquet.Encoded(parquet.Int(32), &parquet.RLEDictionary), []int32{1, 1, 2}, parquet.DataPageVersion(1)))
	sourcetest.FuzzFile(f, "a.parquet")
}
