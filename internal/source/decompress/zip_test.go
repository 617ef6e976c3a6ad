package decompress_test

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"

	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

func TestLegacyMemberNames(t *testing.T) {
	buildUnicodePath := func(checksummedName string) []byte {
		const name = "цена.csv"
		return append(binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(name)), 0, 1}, crc32.ChecksumIEEE([]byte(checksummedName))), name...)
	}
	for checksummedName, expected := range map[string]string{"\xE6\xA5.csv": "цена.csv", "renamed since": "µÑ.csv"} {
		archive := sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "\xE6\xA5.csv", NonUTF8: true, Extra: buildUnicodePath(checksummedName)},
			"M\x81ller.csv", "", "M\x94ller.csv", "", "café.csv", "")
		members := sourcetest.Must(decompress.ListMembers(strings.NewReader(archive), int64(len(archive))))
		sourcetest.AssertEqual(t, []string{"Möller.csv", "Müller.csv", "café.csv", expected}, slices.Sorted(maps.Keys(members)))
	}
}

func TestNestedMembersShareTheLimitOfTheirArchive(t *testing.T) {
	extract := func(name string, members ...string) error {
		archive := sourcetest.BuildZip(members...)
		data, size := strings.NewReader(archive), int64(len(archive))
		buffer, err := decompress.LocateMember(sourcetest.Must(decompress.ListMembers(data, size))[name], size).Extract(t.Context(), data)
		if err != nil {
			return err
		}
		return buffer.Close()
	}
	// Each of these is within the limit of a file on its own.
	gzipped := strings.Repeat(sourcetest.BuildGzip(strings.Repeat("x", 1<<20)), 100)
	workbook := sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "xl/styles.xml", UncompressedSize64: 100 << 20})
	for name, content := range map[string]string{"a.csv.gz": gzipped, "a.xlsx": workbook, "a.xlsx.gz": sourcetest.BuildGzip(workbook)} {
		sourcetest.AssertSourceError(t, extract(name, name, content, "b", content, "c", content), "expands to over 200 times")
	}
	if err := extract("a.csv.gz", "a.csv.gz", gzipped); err != nil {
		t.Errorf("the only member of an archive: %v", err)
	}
}
