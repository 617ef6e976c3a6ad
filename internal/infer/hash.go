package infer

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// blankHash stands for a blank, or for a row of values with a blank among them.
const blankHash = 0

func hashText(text string) uint64 { return max(xxh3.HashString(text), 1) }

// readHashes yields, for each data row of a part, the hashes of some columns'
// values. Equal values have equal hashes, and so do the integer 7 and the text "7".
func (p part) readHashes(ctx context.Context, columns []*column, yield func(hashes []uint64) error) error {
	in := p.input
	projection, parsers, hashes := make([]source.ProjectedColumn, len(columns)), make([]*cell.Parser, len(columns)), make([]uint64, len(columns))
	for i, c := range columns {
		projection[i] = source.ProjectedColumn{Index: -1, Type: c.Type}
		if f := in.fieldOf[c]; f != nil {
			projection[i].Index, parsers[i] = f.index, newParser(c.Column, in.sender.language)
			parsers[i].Reverse = in.sender.reversed[c]
		} else if value, isPlaceholder := in.values[c]; isPlaceholder {
			hashes[i] = hashText(value)
		}
	}
	var value, canonical []byte
	return p.readRows(ctx, projection, func(record *source.Record) error {
		if record.Malformed != "" {
			return nil
		}
		for i, c := range columns {
			if parsers[i] == nil {
				continue
			}
			hashes[i] = blankHash
			text := viewText(record.Cells[i])
			if text == "" || slices.Contains(c.Nulls, text) {
				continue
			}
			var problem cell.Problem
			if value, problem = parsers[i].Append(value[:0], text, record.Cells[i].Typed); problem == "" {
				canonical = cell.AppendText(canonical[:0], c.Type, value)
				hashes[i] = max(xxh3.Hash(canonical), 1)
			}
		}
		return yield(hashes)
	})
}

// combineHashes returns one hash for a row's values, which is blankHash if one of them is.
func combineHashes(hashes []uint64) uint64 {
	if slices.Contains(hashes, blankHash) {
		return blankHash
	}
	return combineWithBlanks(hashes)
}

func combineWithBlanks(hashes []uint64) (sum uint64) {
	const oddMultiplier = 0x9e3779b97f4a7c15
	for _, hash := range hashes {
		sum = sum*oddMultiplier + hash
	}
	return max(sum, 1)
}

func newParser(c pipeline.Column, language pipeline.Language) *cell.Parser {
	// Only a format can be invalid, and init writes none that is.
	p, _ := cell.NewParser(c, pipeline.Layout{Language: language})
	return p
}
