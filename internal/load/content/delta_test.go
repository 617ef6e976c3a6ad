package content

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

func generateLines(random *rand.Rand, count int) (lines []string) {
	for range count {
		lines = append(lines, fmt.Sprintf("%x,%s,%x\n", random.Uint64(), strings.Repeat("x", random.IntN(40)), random.Uint64()))
	}
	return lines
}

// editLines deletes, inserts and changes so many lines.
func editLines(random *rand.Rand, lines []string, count int) []string {
	lines = slices.Clone(lines)
	for range count {
		i := random.IntN(len(lines))
		lines = slices.Replace(lines, i, i+random.IntN(2), generateLines(random, random.IntN(2))...)
	}
	return lines
}

func TestVersionsAreStoredAsDeltas(t *testing.T) {
	tx, random := beginTransaction(t), rand.New(rand.NewPCG(1, 2))
	original, unrelated := generateLines(random, 80_000), generateLines(random, 30_000)
	type stored struct {
		BaseID  int64
		IsSmall bool
	}
	// One Writer takes all versions, as it does for a backlog.
	writer := NewWriter(tx, 1)
	for i, c := range []struct {
		name       string
		lines      []string
		maxBaseAge time.Duration
		expected   stored
	}{
		{"first", original, time.Hour, stored{}},
		{"edited", editLines(random, original, 1000), time.Hour, stored{1, true}},
		{"shifted block by block", slices.DeleteFunc(slices.Clone(original), func(line string) bool { return strings.HasPrefix(line, "aa") }), time.Hour, stored{1, true}},
		{"truncated", original[:20_000], time.Hour, stored{1, true}},
		{"longer than its base", slices.Concat(original, unrelated), time.Hour, stored{1, false}},
		{"without a series", original, 0, stored{}},
		{"unrelated", unrelated, time.Hour, stored{}},
		{"after a new base", editLines(random, unrelated, 10), time.Hour, stored{7, true}},
		{"one long line", []string{strings.Repeat("ab", blockBytes)}, time.Hour, stored{}},
		{"that line changed", []string{strings.Repeat("ab", blockBytes-1), "c"}, time.Hour, stored{9, true}},
	} {
		data, blobID := strings.Join(c.lines, ""), int64(i+1)
		sourcetest.Must(writer.WriteVersion(t.Context(), sourcetest.NewInput("a.csv", data), blobID, Series{"a.csv", c.maxBaseAge}))
		// The checks come last, so that they do not flush the Writer.
		defer t.Run(c.name, func(t *testing.T) {
			sourcetest.Check(writer.Flush(t.Context()))
			var actual stored
			sourcetest.Check(tx.Use(func(tx pgx.Tx) error {
				return tx.QueryRow(t.Context(), `SELECT coalesce(base_id, 0), base_id IS NOT NULL AND (SELECT sum(length(data)) FROM waybill.blob_blocks WHERE blob_id = id) * 30 < size
					FROM waybill.blobs WHERE id = $1`, blobID).Scan(&actual.BaseID, &actual.IsSmall)
			}))
			sourcetest.AssertEqual(t, c.expected, actual)
			if read, err := readRange(t, tx, Ref{Size: int64(len(data)), BlobID: blobID}, 0, len(data)); err != nil || read != data {
				t.Errorf("reading returned other content, of %d bytes, and %v", len(read), err)
			}
		})
	}
}

func TestOldBlobIsNoBase(t *testing.T) {
	tx, data := beginTransaction(t), strings.Join(generateLines(rand.New(rand.NewPCG(1, 2)), 1000), "")
	var baseIDs []int64
	for blobID := range int64(3) {
		writer := NewWriter(tx, 1)
		sourcetest.Must(writer.WriteVersion(t.Context(), sourcetest.NewInput("a.csv", data), blobID+1, Series{"a.csv", 90 * time.Minute}))
		sourcetest.Check(writer.Flush(t.Context()))
		sourcetest.Check(tx.Use(func(tx pgx.Tx) (err error) {
			baseIDs, err = pg.QueryValues[int64](t.Context(), tx, `WITH aged AS (UPDATE waybill.blobs SET stored_at = stored_at - interval '1 hour' RETURNING id, base_id)
				SELECT coalesce(base_id, 0) FROM aged ORDER BY id`)
			return err
		}))
	}
	sourcetest.AssertEqual(t, []int64{0, 1, 0}, baseIDs)
}

func FuzzDelta(f *testing.F) {
	line := strings.Repeat("0123456789", 30) + "\n"
	f.Add([]byte("a\n"+line+line+"b"), []byte(line+"c\n"+line))
	f.Fuzz(func(t *testing.T, base, block []byte) {
		e := deltaEncoder{window: base}
		e.encode(block)
		sourcetest.AssertEqual(t, string(block), string(sourcetest.Must(applyDelta(nil, e.output, bytes.NewReader(base)))))
		applyDelta(nil, block, bytes.NewReader(base)) //nolint:errcheck // arbitrary bytes must not cause a panic
	})
}
