package sourcetest

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
)

// BuildBIFFRecord returns a record of an .xls workbook stream. Each field is a fixed-size number or a []byte.
func BuildBIFFRecord(id uint16, fields ...any) string {
	var data []byte
	for _, field := range fields {
		data = Must(binary.Append(data, binary.LittleEndian, field))
	}
	return string(Must(binary.Append(nil, binary.LittleEndian, []uint16{id, uint16(len(data))}))) + string(data)
}

// EncodeBIFFString returns the length, flags and characters of ASCII text.
func EncodeBIFFString(text string) []byte {
	return append(append(binary.LittleEndian.AppendUint16(nil, uint16(len(text))), 0), text...)
}

// BuildLabelRow returns the records of a row of ASCII text.
func BuildLabelRow(number int, cells ...string) string {
	var row strings.Builder
	for i, cell := range cells {
		row.WriteString(BuildBIFFRecord(0x204, []uint16{uint16(number - 1), uint16(i), 0}, EncodeBIFFString(cell)))
	}
	return row.String()
}

// BuildBIFFStream returns a workbook stream whose one sheet, "Data", has the records in cells. Style 1 is a date.
func BuildBIFFStream(globals, cells string) string {
	bof, eof := BuildBIFFRecord(0x809, uint16(0x600), make([]byte, 14)), BuildBIFFRecord(0xA)
	buildGlobals := func(sheetOffset int) string {
		styles := BuildBIFFRecord(0xE0, []uint16{0, 0}) + BuildBIFFRecord(0xE0, []uint16{0, 14})
		return bof + styles + globals + BuildBIFFRecord(0x85, uint32(sheetOffset), []byte("\x00\x00\x04\x00Data")) + eof
	}
	return buildGlobals(len(buildGlobals(0))) + bof + cells + eof
}

// BuildXLS returns an .xls file whose one sheet has the records in cells.
func BuildXLS(cells string) string { return BuildCompoundFile("Workbook", BuildBIFFStream("", cells)) }

// BuildCompoundFile returns a compound file with one stream, which is padded to whole sectors.
func BuildCompoundFile(name, stream string) string {
	const sectorBytes, headerFATSlots, endOfChain, none = 4096, 109, 0xFFFFFFFE, 0xFFFFFFFF
	encode := func(size int, fields ...any) []byte {
		return append([]byte(BuildBIFFRecord(0, fields...)[4:]), make([]byte, size)...)[:size]
	}
	// The sectors are those of the stream, the directory and the FAT, in that order.
	streamSectors := uint32(len(stream)/sectorBytes + 1)
	fatSectors := streamSectors/(sectorBytes/4-1) + 2
	fat, fatLocations := slices.Repeat([]uint32{endOfChain}, int(fatSectors)*sectorBytes/4), slices.Repeat([]uint32{none}, headerFATSlots)
	for i := range streamSectors - 1 {
		fat[i] = i + 1
	}
	for i := range fatSectors {
		fatLocations[i] = streamSectors + 1 + i
	}
	buildEntry := func(name string, objectType byte, child, start uint32, size uint64) []byte {
		return encode(128, encode(64, utf16.Encode([]rune(name))), uint16(2*len(name)+2), []byte{objectType, 1}, []uint32{none, none, child}, make([]byte, 36), start, size)
	}
	return string(slices.Concat(
		encode(sectorBytes, []byte("\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"), make([]byte, 16), []uint16{0x3E, 4, 0xFFFE, 12, 6, 0, 0, 0},
			[]uint32{1, fatSectors, streamSectors, 0, sectorBytes, endOfChain, 0, endOfChain, 0}, fatLocations),
		[]byte(stream), make([]byte, sectorBytes-len(stream)%sectorBytes),
		encode(sectorBytes, buildEntry("Root Entry", 5, 1, endOfChain, 0), buildEntry(name, 2, none, 0, uint64(streamSectors)*sectorBytes)),
		Must(binary.Append(nil, binary.LittleEndian, fat))))
}
