package xls

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// The IDs of the records that are read, from [MS-XLS] section 2.3.
const (
	formulaRecord    = 0x0006
	eofRecord        = 0x000A
	date1904Record   = 0x0022
	filePassRecord   = 0x002F
	continueRecord   = 0x003C
	uncalcedRecord   = 0x005E
	boundSheetRecord = 0x0085
	mulRKRecord      = 0x00BD
	rStringRecord    = 0x00D6
	xfRecord         = 0x00E0
	sstRecord        = 0x00FC
	labelSSTRecord   = 0x00FD
	numberRecord     = 0x0203
	labelRecord      = 0x0204
	boolErrRecord    = 0x0205
	stringRecord     = 0x0207
	rkRecord         = 0x027E
	formatRecord     = 0x041E
	bofRecord        = 0x0809
)

const recordHeaderBytes = 4

var errShortRecord = errors.New("a record is shorter than its content")

// recordReader reads the records of a BIFF8 stream in order, and the fields of the current one.
// After an error, the field methods return zeros, and err has the error.
type recordReader struct {
	reader *bufio.Reader
	err    error
	// offset is that of the current record in the stream, and nextOffset that of the next.
	offset, nextOffset int64
	id                 uint16
	unread             []byte // of the current record

	units []uint16
	text  []byte
}

func newRecordReader(stream io.Reader) *recordReader {
	return &recordReader{reader: bufio.NewReaderSize(stream, 128<<10)}
}

// readRecord moves to the next record, and reports whether there was no error.
func (r *recordReader) readRecord() bool {
	header := r.readStream(recordHeaderBytes)
	if r.unread = nil; r.err == nil {
		r.offset, r.id = r.nextOffset-recordHeaderBytes, binary.LittleEndian.Uint16(header)
		r.unread = r.readStream(int(binary.LittleEndian.Uint16(header[2:])))
	}
	return r.err == nil
}

// readStream returns the next length bytes of the stream, which are valid until the reader next reads from it.
func (r *recordReader) readStream(length int) (data []byte) {
	if r.err == nil {
		data, r.err = r.reader.Peek(length)
		_, _ = r.reader.Discard(len(data))
		r.nextOffset += int64(len(data))
	}
	return data
}

// hasUnread reports whether the current record has more data. At its end, it moves to a CONTINUE record if one follows.
func (r *recordReader) hasUnread() bool {
	for r.err == nil && len(r.unread) == 0 {
		if next, _ := r.reader.Peek(2); len(next) < 2 || binary.LittleEndian.Uint16(next) != continueRecord {
			return false
		}
		r.readRecord()
	}
	return r.err == nil
}

// requireUnread is hasUnread, where the end of the record is an error.
func (r *recordReader) requireUnread() bool {
	if !r.hasUnread() && r.err == nil {
		r.err = errShortRecord
	}
	return r.err == nil
}

// readInteger reads an unsigned little-endian integer of up to 8 bytes.
func (r *recordReader) readInteger(byteCount int) (value uint64) {
	for i := range byteCount {
		if len(r.unread) == 0 && !r.requireUnread() {
			return 0
		}
		value, r.unread = value|uint64(r.unread[0])<<(8*i), r.unread[1:]
	}
	return value
}

func (r *recordReader) readUint8() int  { return int(r.readInteger(1)) }
func (r *recordReader) readUint16() int { return int(r.readInteger(2)) }
func (r *recordReader) readUint32() int { return int(r.readInteger(4)) }

func (r *recordReader) skip(byteCount int) {
	for byteCount > 0 && r.requireUnread() {
		length := min(byteCount, len(r.unread))
		r.unread, byteCount = r.unread[length:], byteCount-length
	}
}

// readString reads what follows the length of a string, and returns it as UTF-8 that is valid until the next call.
func (r *recordReader) readString(unitCount int) []byte {
	const wideFlag, phoneticFlag, richFlag, formatRunBytes = 1, 4, 8, 4
	if unitCount == 0 && !r.hasUnread() { // some writers omit the flags of an empty string
		return nil
	}
	flags, trailerBytes := r.readUint8(), 0
	if flags&richFlag != 0 {
		trailerBytes += r.readUint16() * formatRunBytes
	}
	if flags&phoneticFlag != 0 {
		trailerBytes += r.readUint32()
	}
	r.units = slices.Grow(r.units[:0], unitCount)
	for len(r.units) < unitCount && r.err == nil {
		switch {
		case len(r.unread) == 0:
			flags = r.readUint8() // each CONTINUE record states the width of its units anew
		case flags&wideFlag != 0:
			r.units = append(r.units, uint16(r.readInteger(2)))
		default:
			r.units, r.unread = append(r.units, uint16(r.unread[0])), r.unread[1:]
		}
	}
	r.skip(trailerBytes)
	r.text = appendUTF16(r.text[:0], r.units)
	return r.text
}

func appendUTF16(text []byte, units []uint16) []byte {
	for i := 0; i < len(units); i++ {
		character := rune(units[i])
		if i+1 < len(units) && utf16.IsSurrogate(character) {
			if joined := utf16.DecodeRune(character, rune(units[i+1])); joined != utf8.RuneError {
				character, i = joined, i+1
			}
		}
		text = utf8.AppendRune(text, character)
	}
	return text
}
