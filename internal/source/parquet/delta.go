package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// sumPrefixLengths returns the bytes that the values of a DELTA_BYTE_ARRAY page
// repeat from their predecessors. The page's declared size omits them.
func (g *pageGuard) sumPrefixLengths(header *thrift.PageHeader, content *io.SectionReader, valueCount int) (sum int64, err error) {
	data, err := g.readPageValues(header, content)
	if err != nil || len(data) == 0 {
		return 0, err
	}
	// The prefix lengths come first. Their header is a block size, a count of miniblocks and a count of values.
	fields, lengthCount := bytes.NewReader(data), uint64(0)
	for range 3 {
		if lengthCount, err = binary.ReadUvarint(fields); err != nil {
			return 0, err
		}
	}
	if lengthCount > uint64(max(valueCount, 0)) {
		return 0, errors.New("it has more values than it declares")
	}
	lengths, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
	for _, length := range lengths {
		sum += int64(max(length, 0))
	}
	return sum, err
}

// readPageValues returns the decompressed part of a data page that follows its levels.
func (g *pageGuard) readPageValues(header *thrift.PageHeader, content *io.SectionReader) ([]byte, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	size := int(header.UncompressedPageSize)
	if v2 := header.DataPageHeaderV2.V; header.Type == thrift.DataPageV2 {
		levelBytes := min(max(int(v2.RepetitionLevelsByteLength)+int(v2.DefinitionLevelsByteLength), 0), len(data), size)
		if data = data[levelBytes:]; len(data) == 0 || v2.IsCompressed.Valid && !v2.IsCompressed.V {
			return data, nil
		}
		return decompressPage(g.codec, data, size-levelBytes)
	}
	if data, err = decompressPage(g.codec, data, size); err != nil {
		return nil, err
	}
	// In version 1, each kind of level that the column has is preceded by its length.
	for _, maxLevel := range []int{g.column.leaf.MaxRepetitionLevel(), g.column.leaf.MaxDefinitionLevel()} {
		if maxLevel > 0 && len(data) >= 4 {
			data = data[min(4+int(binary.LittleEndian.Uint32(data)), len(data)):]
		}
	}
	return data, nil
}

// decompressPage produces at most size bytes, which the public codecs of parquet-go do not ensure.
func decompressPage(codec thrift.CompressionCodec, data []byte, size int) ([]byte, error) {
	var reader io.Reader = bytes.NewReader(data)
	switch codec {
	case thrift.Snappy:
		if length, err := snappy.DecodedLen(data); err == nil && length > size {
			return nil, errors.New("it is larger than it declares")
		}
		return snappy.Decode(nil, data)
	case thrift.Lz4Raw:
		page := make([]byte, size)
		length, err := lz4.UncompressBlock(data, page)
		return page[:length], err
	case thrift.Brotli:
		reader = brotli.NewReader(reader)
	case thrift.Gzip:
		decoder, err := gzip.NewReader(reader)
		if err != nil {
			return nil, err
		}
		reader = decoder
	case thrift.Zstd:
		decoder, err := zstd.NewReader(reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(minPageMemory.content)))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		reader = decoder
	}
	return io.ReadAll(io.LimitReader(reader, int64(size)))
}
