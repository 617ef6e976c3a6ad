package formats

import (
	"io"
	"regexp"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/csv"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/htmltable"
	"github.com/waybill-etl/waybill/internal/source/spreadsheetml"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/source/xls"
	"github.com/waybill-etl/waybill/internal/source/xlsx"
)

// prefixBytes is the length of the prefix that identifies a format.
const prefixBytes = 4 << 10

var (
	// biffStart matches the first record of an Excel file from before compound files.
	biffStart = regexp.MustCompile(`^\x09[\x00\x02\x04\x08][\x04-\x10]\x00`)
	// spreadsheetRoot matches a document whose root is in the namespace of XML Spreadsheet 2003.
	spreadsheetRoot = regexp.MustCompile(`^(\s*<[?!][^>]*>)*\s*<(\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet`)
	markupStart     = regexp.MustCompile(`^\s*<[?!a-zA-Z]`)
)

// refineFormat returns the format of the content of input if programs write several under its extension, and otherwise format.
func refineFormat(input source.Input, format source.Format) (source.Format, error) {
	extension := source.FormatExtension(input.Name)
	if extension != ".xls" && extension != ".xlsx" && extension != ".xlsm" && extension != ".xml" {
		return format, nil
	}
	prefix, err := readPrefix(input)
	switch {
	case err != nil:
		return nil, err
	case extension != ".xml" && strings.HasPrefix(prefix, source.ZipSignature):
		return xlsx.Format, nil
	case extension != ".xml" && (strings.HasPrefix(prefix, source.OLESignature) || biffStart.MatchString(prefix)):
		return xls.Format, nil
	}
	// Neither call fails on a string in memory without a declared encoding.
	stream, _ := text.NewStream(strings.NewReader(prefix), "", nil)
	decoded, _ := io.ReadAll(stream)
	switch {
	case spreadsheetRoot.Match(decoded):
		return spreadsheetml.Format, nil
	case extension != ".xls":
		return format, nil
	case markupStart.Match(decoded):
		return htmltable.Format, nil
	case strings.HasPrefix(string(decoded), "MIME-Version:"):
		return nil, source.Errorf("the file is a single-file web page (MHTML), which cannot be read; save it as .xlsx or CSV")
	}
	return csv.Format{}, nil
}

func readPrefix(input source.Input) (string, error) {
	stream, err := decompress.OpenStream(input)
	if err != nil {
		return "", err
	}
	prefix, err := io.ReadAll(io.LimitReader(stream, prefixBytes))
	return string(prefix), err
}
