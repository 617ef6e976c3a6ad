package infer

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-etl/waybill/pipeline"
)

const (
	// A sample is a table's first rows, and rules out most keys without a second reading.
	maxSampleRows, maxSampleCells = 20_000, 2_000_000
	// maxKeyPartBytes distinguishes a code from a description.
	maxKeyPartBytes = 100
)

// isMatchable reports whether rows could be identified, or matched, by the column.
func (c *column) isMatchable() bool {
	// An identity is a decimal where it is too large for an integer.
	isCode := c.Type == pipeline.Decimal && namesIdentity(c.Name)
	return c.filledCount > 0 && c.maxBytes <= maxKeyPartBytes && (isCode || c.Type == pipeline.Text || c.Type == pipeline.Integer || c.Type == pipeline.Date)
}

func (t *table) takeSample(ctx context.Context) error {
	columns := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !c.isMatchable() })
	if len(columns) == 0 {
		return nil
	}
	for _, p := range listParts(t.inputs) {
		err := p.readHashes(ctx, columns, func(hashes []uint64) error {
			for i, c := range columns {
				c.sample = append(c.sample, hashes[i])
			}
			if t.sampleInputs = append(t.sampleInputs, p.input); len(t.sampleInputs) >= min(maxSampleRows, maxSampleCells/len(columns)) {
				return errStop
			}
			return nil
		})
		if errors.Is(err, errStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// combineSamples returns one hash for each sampled row, of its values in columns.
func combineSamples(columns []*column) []uint64 {
	combined, hashes := make([]uint64, len(columns[0].sample)), make([]uint64, len(columns))
	for row := range combined {
		for i, c := range columns {
			hashes[i] = c.sample[row]
		}
		combined[row] = combineHashes(hashes)
	}
	return combined
}
