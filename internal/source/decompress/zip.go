package decompress

import (
	"context"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"golang.org/x/text/encoding/charmap"

	"github.com/waybill-etl/waybill/internal/source"
)

const zipKind = "zip archive"

// OpenZip reads an archive's central directory, and checks the declared sizes
// against the expansion limit. kind names the file type in errors.
func OpenZip(data io.ReaderAt, size int64, kind string) (*zip.Reader, error) {
	return openZip(data, size, kind, NewBudget(size))
}

func openZip(data io.ReaderAt, size int64, kind string, budget Budget) (*zip.Reader, error) {
	archive, err := zip.NewReader(data, size)
	if err != nil {
		return nil, source.NewCorruptError(kind, err)
	}
	remaining := uint64(budget)
	for _, file := range archive.File {
		if file.UncompressedSize64 > remaining {
			return nil, errExpansion
		}
		remaining -= file.UncompressedSize64
	}
	return archive, nil
}

// NormalizeName returns the name of file as valid UTF-8 with forward slashes.
func NormalizeName(file *zip.File) string {
	name := file.Name
	if !utf8.ValidString(name) {
		name = decodeLegacyName(file)
	}
	return strings.ReplaceAll(name, `\`, "/")
}

// decodeLegacyName returns the name in Info-ZIP's Unicode Path field, else the name read as CP437, the format's default.
func decodeLegacyName(file *zip.File) string {
	// An extra field is an ID, a length and data. This one's data is a version, the checksum of file.Name and the name.
	const unicodePathID, checksumOffset, nameOffset = 0x7075, 5, 9
	for extra := file.Extra; len(extra) >= nameOffset; {
		field := extra[:min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))]
		if binary.LittleEndian.Uint16(field) == unicodePathID && len(field) > nameOffset && utf8.Valid(field[nameOffset:]) &&
			binary.LittleEndian.Uint32(field[checksumOffset:]) == crc32.ChecksumIEEE([]byte(file.Name)) {
			return string(field[nameOffset:])
		}
		extra = extra[len(field):]
	}
	name, _ := charmap.CodePage437.NewDecoder().String(file.Name) // every byte is valid
	return name
}

// ListMembers returns the files of a zip archive by normalized name, without its directories.
func ListMembers(data io.ReaderAt, size int64) (map[string]*zip.File, error) {
	archive, err := OpenZip(data, size, zipKind)
	if err != nil {
		return nil, err
	}
	files := make(map[string]*zip.File, len(archive.File))
	for _, file := range archive.File {
		name := NormalizeName(file)
		if strings.HasSuffix(name, "/") {
			continue
		}
		if files[name] != nil {
			return nil, source.Errorf("the zip archive has two files named %q; pack it again", name)
		}
		files[name] = file
	}
	if len(files) == 0 {
		return nil, source.Errorf("the zip archive is empty")
	}
	return files, nil
}

// Member locates one file in a zip archive. Unlike zip.File it holds no reader,
// so it can be cached after the archive is closed.
type Member struct {
	offset, storedSize, size int64
	checksum                 uint32
	isDeflated               bool
	name                     string
	// nestedBudget is the member's share of the archive's expansion limit.
	nestedBudget Budget
	err          error // why the member cannot be read
}

// LocateMember reads the local header of file. Extract reports any error.
func LocateMember(file *zip.File, archiveSize int64) Member {
	const encryptedFlag = 1
	if file.Flags&encryptedFlag != 0 {
		return Member{err: source.Errorf("the zip archive has a password; unpack it first")}
	}
	offset, err := file.DataOffset()
	if err == nil && file.Method != zip.Store && file.Method != zip.Deflate {
		err = zip.ErrAlgorithm
	}
	if err != nil {
		return Member{err: source.NewCorruptError(zipKind, err)}
	}
	share := min(float64(file.CompressedSize64)/float64(archiveSize), 1)
	return Member{offset: offset, storedSize: int64(file.CompressedSize64), size: int64(file.UncompressedSize64), checksum: file.CRC32,
		isDeflated: file.Method == zip.Deflate, name: file.Name, nestedBudget: Budget(share * float64(NewBudget(archiveSize)))}
}

// Extract returns the member's decompressed bytes, and verifies their size and checksum.
func (m Member) Extract(ctx context.Context, archive io.ReaderAt) (*Buffer, error) {
	if m.err != nil {
		return nil, m.err
	}
	var reader io.Reader = io.NewSectionReader(archive, m.offset, m.storedSize)
	if m.isDeflated {
		reader = flate.NewReader(reader)
	}
	buffer, err := ReadAll(ctx, &limitedReader{&verifyingReader{reader, crc32.NewIEEE(), m.checksum, m.size}, zipKind, Budget(m.size)})
	if err != nil {
		return nil, err
	}
	if err := checkNestedExpansion(ctx, source.Input{Name: m.name, Data: buffer, Size: buffer.Size()}, m.nestedBudget); err != nil {
		_ = buffer.Close()
		return nil, err
	}
	return buffer, nil
}

// verifyingReader compares a member's bytes with its declared size and checksum.
type verifyingReader struct {
	reader    io.Reader
	digest    hash.Hash32
	checksum  uint32
	remaining int64
}

func (r *verifyingReader) Read(buffer []byte) (int, error) {
	n, err := r.reader.Read(buffer)
	r.digest.Write(buffer[:n])
	r.remaining -= int64(n)
	switch {
	case r.remaining < 0:
		return 0, zip.ErrFormat
	case err == io.EOF && r.remaining > 0:
		return 0, io.ErrUnexpectedEOF
	case err == io.EOF && r.digest.Sum32() != r.checksum:
		return 0, zip.ErrChecksum
	}
	return n, err
}
