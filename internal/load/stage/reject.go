package stage

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// takeReject stages a record that decoder has just failed to read. If a stored fix makes it valid or filtered,
// it appends its row to rows and returns that verdict.
func (r *rowReader) takeReject(ctx context.Context, record *source.Record, cells []source.Cell, decoder *row.Decoder, entry *manifest.Entry, rows pg.Rows) (pg.Rows, row.Verdict, error) {
	reject := r.describeReject(record, cells, decoder)
	key, hasKey := r.keyHasher.HashDecoded(decoder)
	if group, hasGroup := r.groupHasher.HashDecoded(decoder); hasGroup {
		r.addGroup(group)
	}
	fix, err := r.findFix(ctx, reject.Hash)
	if err != nil {
		return nil, row.Rejected, err
	}
	verdict := row.Rejected
	if fixed := (store.Cells{}); fix != nil && json.Unmarshal(fix.Cells, &fixed) == nil {
		rows, verdict = r.decoder.Decode(rows.Row(r.fieldCount), rejects.ApplyFix(reject.Record, r.inputs, fixed), record.Line)
	}
	switch verdict {
	case row.Filtered:
		return rows, verdict, nil
	case row.Valid:
		if entry.Kind, reject.FixID = manifest.Fixed, fix.ID; r.isKeyed {
			entry.Record = uint64(fix.ID)
		}
		r.result.FixedCount++
	default:
		if r.result.Counts.Rejected++; r.result.Counts.Rejected == 1 {
			r.result.Counts.FirstReject = fmt.Sprintf("line %d: %s", reject.Line, reject.Message)
		}
		if entry.Kind, entry.Key = manifest.Rejected, key; hasKey {
			err = r.addEntry(ctx, *entry)
		}
	}
	if err == nil && r.stagesRejects {
		err = r.rejects.Write(ctx, reject)
	}
	return rows, verdict, err
}

// describeReject says why the record that decoder has just read failed.
func (r *rowReader) describeReject(record *source.Record, cells []source.Cell, decoder *row.Decoder) store.StagedReject {
	raw := record.Raw()
	reject := store.StagedReject{DeliveryID: r.piece.DeliveryID, Line: record.Line, Hash: fmt.Sprintf("%x", xxh3.Hash128(raw).Bytes()),
		Raw: pg.SanitizeText(string(raw)), Faults: []row.Fault{}, Keys: map[string]string{}}
	for _, name := range r.Table.Identity() {
		if text, ok := decoder.Text(name); ok {
			reject.Keys[name] = text
		}
	}
	getValue := decoder.Text
	switch failure, cannotCompute := r.failures[position{r.piece.DeliveryID, record.Line}]; {
	case record.Malformed != "":
		// Its cells may have shifted, so their own faults and values would only mislead.
		reject.Cause, reject.Message, getValue = record.Malformed, record.Malformed, func(string) (string, bool) { return "", false }
	case cannotCompute:
		reject.Cause = failure.Column + " cannot be computed"
		reject.Message = reject.Cause + ": " + failure.Message
	default:
		var causes, messages []string
		for _, f := range decoder.Faults() {
			reject.Faults = append(reject.Faults, f)
			causes, messages = append(causes, f.Column+" "+f.Rule), append(messages, f.Message+r.formatHeaderSuffix(f.Column))
		}
		reject.Cause, reject.Message = strings.Join(causes, "; "), strings.Join(messages, "; ")
	}
	reject.Record = rejects.NewRecord(r.piece.Reading.Binding.Layout, r.inputs, cells, getValue)
	return reject
}

// formatHeaderSuffix names the file's own header for a column, if that is not the column's name.
func (r *rowReader) formatHeaderSuffix(column string) string {
	input := slices.IndexFunc(r.inputs, func(c pipeline.Column) bool { return c.Name == column })
	indexes, header := r.piece.Reading.Binding.Source, r.piece.Shape.Header
	if uint(input) >= uint(len(indexes)) || uint(indexes[input]) >= uint(len(header)) {
		return ""
	}
	return row.FormatHeaderSuffix(column, header[indexes[input]])
}

// fixIndex has the table's fixes by the hash of their raw record, the preferred last. It is nil until a record fails.
type fixIndex map[string][]store.StoredFix

// findFix returns the fix that the piece's sender has for a record, or nil.
func (r *rowReader) findFix(ctx context.Context, hash string) (found *store.StoredFix, err error) {
	if r.IgnoresFixes || r.piece.Fixes != nil {
		return nil, nil
	}
	if r.fixes == nil {
		r.fixes = fixIndex{}
		err = r.Tx.Use(func(pgx.Tx) error {
			fixes, err := r.Store.ListFixes(ctx)
			for _, fix := range fixes {
				r.fixes[fix.Hash] = append(r.fixes[fix.Hash], fix)
			}
			return err
		})
	}
	for i, fix := range r.fixes[hash] {
		if fix.Sender == nil || *fix.Sender == r.piece.Reading.Sender {
			found = &r.fixes[hash][i]
		}
	}
	return found, err
}
