package row

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// ParseNumber returns the value of a cell of the numeric input column at index, without its rules.
// It overwrites the state of the last record.
func (d *Decoder) ParseNumber(index int, c source.Cell) (value float64, ok bool) {
	f, text := d.inputs[index], cell.Trim(view(c.Text))
	if f.rewriter != nil {
		text, c.Typed = f.rewriter.rewrite(text, c.Typed)
	}
	if text == "" {
		return 0, false
	}
	if c.Typed {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	var problem cell.Problem
	if d.row, problem = f.parser.Append(d.row[:0], text, false); problem != "" {
		return 0, false
	}
	if f.column.Type == pipeline.Integer {
		return float64(int64(binary.BigEndian.Uint64(d.row))), true
	}
	d.spelt = cell.AppendText(d.spelt[:0], f.column.Type, d.row)
	value, err := strconv.ParseFloat(view(d.spelt), 64)
	return value, err == nil
}
