package content

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A delta encodes a block as ranges of a base, which is an earlier version of its file. It is a sequence of
// instructions: the length of a literal, the literal, the length of a range, and the range's offset in the base
// relative to the end of the previous range. The numbers are varints.

const (
	// anchorSpacing is the least distance between the base's indexed lines.
	anchorSpacing = 256
	// maxAnchorBytes is how much of a line is hashed, and minRangeBytes the shortest range that is worth an instruction.
	maxAnchorBytes, minRangeBytes = 256, 24
)

// deltaEncoder has the memory for encoding one block at a time.
type deltaEncoder struct {
	// window is the part of the base from windowOffset on.
	window       []byte
	windowOffset int64
	// anchors maps the hashes of some of its lines to their offsets plus 1. A collision overwrites.
	anchors []uint32
	output  []byte
}

// cutLine returns the first line of data, or its start.
func cutLine(data []byte) []byte {
	data = data[:min(len(data), maxAnchorBytes)]
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return data[:end+1]
	}
	return data
}

// skipLine returns the offset after the next newline.
func skipLine(data []byte, offset int) int {
	if end := bytes.IndexByte(data[offset:], '\n'); end >= 0 {
		return offset + end + 1
	}
	return len(data)
}

func (e *deltaEncoder) findAnchor(data []byte) *uint32 {
	return &e.anchors[xxh3.Hash(cutLine(data))&uint64(len(e.anchors)-1)]
}

func (e *deltaEncoder) indexWindow() {
	e.anchors = append(e.anchors[:0], make([]uint32, 4<<bits.Len(uint(len(e.window)/anchorSpacing)))...)
	for offset := 0; offset < len(e.window); offset = skipLine(e.window, min(offset+anchorSpacing, len(e.window))) {
		*e.findAnchor(e.window[offset:]) = uint32(offset + 1)
	}
}

// encode sets output to the delta of a block. It returns the number of literal bytes, and the offset in the base that
// corresponds to the block's start, going by its last range. That is -1 if there is no range.
func (e *deltaEncoder) encode(block []byte) (literalBytes int, baseOffset int64) {
	e.indexWindow()
	e.output, baseOffset = e.output[:0], -1
	encodedEnd, rangeEnd := 0, int64(0)
	for line := 0; line < len(block); line = skipLine(block, line) {
		anchor := int(*e.findAnchor(block[line:])) - 1
		if anchor < 0 {
			continue
		}
		after := countCommonPrefix(block[line:], e.window[anchor:])
		if after < minRangeBytes {
			continue
		}
		before := countCommonSuffix(block[encodedEnd:line], e.window[:anchor])
		literal, rangeStart := block[encodedEnd:line-before], e.windowOffset+int64(anchor-before)
		e.output = append(binary.AppendUvarint(e.output, uint64(len(literal))), literal...)
		e.output = binary.AppendVarint(binary.AppendUvarint(e.output, uint64(before+after)), rangeStart-rangeEnd)
		literalBytes, rangeEnd, baseOffset = literalBytes+len(literal), rangeStart+int64(before+after), e.windowOffset+int64(anchor-line)
		encodedEnd = line + after
		line = encodedEnd - 1
	}
	e.output = append(append(binary.AppendUvarint(e.output, uint64(len(block)-encodedEnd)), block[encodedEnd:]...), 0, 0)
	return literalBytes + len(block) - encodedEnd, baseOffset
}

func countCommonPrefix(a, b []byte) (count int) {
	limit := min(len(a), len(b))
	for _, step := range [...]int{256, 16, 1} {
		for count+step <= limit && bytes.Equal(a[count:count+step], b[count:count+step]) {
			count += step
		}
	}
	return count
}

func countCommonSuffix(a, b []byte) (count int) {
	limit := min(len(a), len(b))
	for _, step := range [...]int{32, 1} {
		for count+step <= limit && bytes.Equal(a[len(a)-count-step:len(a)-count], b[len(b)-count-step:len(b)-count]) {
			count += step
		}
	}
	return count
}

var errCorruptDelta = errors.New("a delta has an invalid instruction")

// applyDelta appends the block that a delta encodes.
func applyDelta(block, delta []byte, base io.ReaderAt) ([]byte, error) {
	rangeEnd := int64(0)
	for reader := bytes.NewBuffer(delta); reader.Len() > 0; {
		literalBytes, literalErr := binary.ReadUvarint(reader)
		block = append(block, reader.Next(int(min(literalBytes, blockBytes)))...)
		rangeBytes, rangeErr := binary.ReadUvarint(reader)
		distance, distanceErr := binary.ReadVarint(reader)
		if errors.Join(literalErr, rangeErr, distanceErr) != nil || len(block) > blockBytes || rangeBytes > uint64(blockBytes-len(block)) || rangeEnd+distance < 0 {
			return nil, errCorruptDelta
		}
		block = append(block, make([]byte, rangeBytes)...)
		if count, err := base.ReadAt(block[len(block)-int(rangeBytes):], rangeEnd+distance); count < int(rangeBytes) {
			return nil, err
		}
		rangeEnd += distance + int64(rangeBytes)
	}
	return block, nil
}
