package parquet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	wire "github.com/parquet-go/parquet-go/encoding/thrift"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-etl/waybill/internal/source"
)

// pageSize is the memory of a page: its decompressed bytes, and the arrays that its values are decoded into.
type pageSize struct{ content, values int64 }

// The pages that are decoded at one time may take minPageMemory or pageMemoryRatio times the file's size, whichever
// is more. The limit for values is higher, because ordinary files encode long runs of equal values in a few bytes.
var (
	minPageMemory   = pageSize{content: 64 << 20, values: 256 << 20}
	pageMemoryRatio = pageSize{content: 16, values: 128}
)

// pageMemory is the sum, over the projected columns, of the dictionary and the largest data page.
type pageMemory struct{ used, limit pageSize }

func newPageMemory(fileSize int64) *pageMemory {
	return &pageMemory{limit: pageSize{max(minPageMemory.content, pageMemoryRatio.content*fileSize), max(minPageMemory.values, pageMemoryRatio.values*fileSize)}}
}

// pageGuard is the io.ReaderAt of one column chunk. parquet-go allocates whatever
// a page declares, so the guard checks each page before it passes on its bytes.
type pageGuard struct {
	data   io.ReaderAt
	column *columnReader
	codec  thrift.CompressionCodec
	memory *pageMemory
	// nextPage is the offset of the first page that has not been checked, and end that of the chunk's end.
	nextPage, end int64
	largestPage   pageSize
	buffered      *bufio.Reader
}

func newPageGuard(file parquetFile, column *columnReader, chunk *thrift.ColumnChunk, memory *pageMemory) (*pageGuard, error) {
	const headerBufferBytes = 256
	codec := chunk.MetaData.Codec
	switch {
	case chunk.FilePath != "":
		return nil, source.Errorf("column %q is stored in another file, %.200q, which is not supported; load that file instead", column.name, chunk.FilePath)
	case chunk.EncryptedColumnMetadata != nil:
		return nil, source.Errorf("column %q is encrypted, which is not supported; write the file without encryption", column.name)
	case codec == thrift.Lz4 || codec == thrift.LZO || codec < 0 || codec > thrift.Lz4Raw:
		return nil, source.Errorf("column %q is compressed with the codec %s, which is not supported; write it with Snappy, Zstandard, gzip, Brotli or LZ4_RAW",
			column.name, formatEnum(codec))
	}
	start := cmp.Or(chunk.MetaData.DictionaryPageOffset, chunk.MetaData.DataPageOffset)
	g := &pageGuard{data: file.data, column: column, codec: codec, memory: memory, nextPage: start,
		end: min(start+chunk.MetaData.TotalCompressedSize, file.Size()), buffered: bufio.NewReaderSize(nil, headerBufferBytes)}
	// After a seek, the dictionary is read out of order.
	return g, g.checkPagesBefore(start + 1)
}

// formatEnum returns the name of a codec or an encoding, or its number if parquet-go has no name for it.
func formatEnum[Enum interface {
	~int32
	fmt.Stringer
}](value Enum) string {
	if name := value.String(); name != "" && name != Enum(-1).String() {
		return name
	}
	return fmt.Sprintf("number %d", int32(value))
}

func (g *pageGuard) ReadAt(buffer []byte, offset int64) (int, error) {
	// Reads are sequential, except for a seek to the start of a page.
	g.nextPage = max(g.nextPage, offset)
	if err := g.checkPagesBefore(offset + int64(len(buffer))); err != nil {
		return 0, err
	}
	return g.data.ReadAt(buffer, offset)
}

func (g *pageGuard) checkPagesBefore(offset int64) error {
	for g.nextPage < min(offset, g.end) {
		section := io.NewSectionReader(g.data, g.nextPage, g.end-g.nextPage)
		g.buffered.Reset(section)
		var header thrift.PageHeader
		if err := wire.NewDecoder(new(wire.CompactProtocol).NewReader(g.buffered)).Decode(&header); err != nil {
			return fmt.Errorf("a page header of column %q is invalid: %v", g.column.name, err) //nolint:errorlint // A wrapped io.EOF would pass for the end of the chunk.
		}
		position, _ := section.Seek(0, io.SeekCurrent)
		start, size := g.nextPage+position-int64(g.buffered.Buffered()), int64(header.CompressedPageSize)
		if size < 0 || header.UncompressedPageSize < 0 || start+size > g.end {
			return errors.New("a page extends past its column")
		}
		if err := g.checkPage(&header, io.NewSectionReader(g.data, start, size)); err != nil {
			return err
		}
		g.nextPage = start + size
	}
	return nil
}

func (g *pageGuard) checkPage(header *thrift.PageHeader, content *io.SectionReader) error {
	valueCount, encoding := header.DataPageHeader.V.NumValues, header.DataPageHeader.V.Encoding
	switch header.Type {
	case thrift.DictionaryPage:
		valueCount, encoding = header.DictionaryPageHeader.V.NumValues, thrift.Plain
	case thrift.DataPageV2:
		valueCount, encoding = header.DataPageHeaderV2.V.NumValues, header.DataPageHeaderV2.V.Encoding
	}
	if parquet.LookupEncoding(encoding).Encoding() != encoding {
		return source.Errorf("column %q has the encoding %s, which is not supported; write it with another one, such as PLAIN", g.column.name, formatEnum(encoding))
	}
	// A value takes a level, and an index or an offset. A delta is decoded to a whole number.
	valueBytes := int64(1 + 4)
	if encoding == thrift.DeltaBinaryPacked {
		valueBytes = 1 + 8
	}
	size := pageSize{int64(header.UncompressedPageSize), int64(max(valueCount, 0)) * valueBytes}
	if header.Type == thrift.DictionaryPage {
		return g.reserveMemory(size)
	}
	if err := g.reservePage(size); err != nil || encoding != thrift.DeltaByteArray {
		return err
	}
	prefixBytes, err := g.sumPrefixLengths(header, content, int(valueCount))
	if err != nil {
		return fmt.Errorf("a page of column %q is invalid: %v", g.column.name, err) //nolint:errorlint // As in checkPagesBefore.
	}
	return g.reservePage(pageSize{content: size.content + prefixBytes})
}

func (g *pageGuard) reservePage(size pageSize) error {
	previous := g.largestPage
	g.largestPage = pageSize{max(previous.content, size.content), max(previous.values, size.values)}
	return g.reserveMemory(pageSize{g.largestPage.content - previous.content, g.largestPage.values - previous.values})
}

func (g *pageGuard) reserveMemory(size pageSize) error {
	used, limit := &g.memory.used, g.memory.limit
	used.content, used.values = used.content+size.content, used.values+size.values
	exceededLimit := limit.content
	if used.values > limit.values {
		exceededLimit = limit.values
	} else if used.content <= limit.content {
		return nil
	}
	return source.Errorf("the pages of the mapped columns, up to %q, take over %d MB of memory, which is the limit; write the file with smaller pages",
		g.column.name, exceededLimit>>20)
}
