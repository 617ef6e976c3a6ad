package upload

import (
	"cmp"
	"io"
	"slices"

	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/pipeline"
)

// ListTemplateHeaders returns the headers that a sender's file should have, in the layout lastLayout if the sender's
// files may have that. It returns nil for a layout that does not start with one row of headers.
func ListTemplateHeaders(t *pipeline.Table, sender, lastLayout string) (headers []string) {
	pm := match.New(t).MatchUpload(match.UploadPath{Table: t.Name, Sender: sender, Name: "template.csv"})
	layout := pm.Layouts[max(slices.IndexFunc(pm.Layouts, func(l pipeline.Layout) bool { return l.Name == lastLayout }), 0)]
	if layout.CountHeaderRows() != 1 || layout.HeaderLine > 1 || layout.Trailer != "" {
		return nil
	}
	for _, column := range t.Inputs() {
		_, isConstant := layout.Constants[column.Name]
		header := cmp.Or(layout.Headers[column.Name], append(slices.Clip(column.From), column.Name)[0])
		if _, isNumber := pipeline.ParseColumnNumber(header); isNumber {
			return nil
		}
		if !isConstant && pm.Values[column.Name] == "" && column.Name != pipeline.AsOf {
			headers = append(headers, header)
		}
	}
	for _, marker := range layout.RemoveIf {
		if !slices.Contains(headers, marker.Column) {
			headers = append(headers, marker.Column)
		}
	}
	return headers
}

// WriteTemplate writes a CSV file with only a header. Its byte order mark overrides a layout's encoding.
func WriteTemplate(w io.Writer, headers []string) error {
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	writer := spreadsheet.NewWriter(w)
	for _, header := range headers {
		writer.Text([]byte(header))
	}
	writer.EndRow()
	return writer.Flush()
}
