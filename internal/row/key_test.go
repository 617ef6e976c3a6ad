package row_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
)

// The hash of a cell must be that of a stored value exactly if PostgreSQL takes the two as equal.
func TestKeyHashAgreesWithPostgreSQL(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	for _, c := range []struct {
		columnType pipeline.Type
		selectSQL  string
		// texts are valid both as cells and as PostgreSQL's input.
		texts []string
	}{
		{pipeline.Text, "$1::text", []string{"a", "A", "é", "a b", "01"}},
		{pipeline.Integer, "$1::bigint", []string{"0", "-0", "1", "-1", "9223372036854775807"}},
		{pipeline.Decimal, "trim_scale($1::numeric)", []string{"0", "-0.00", "1.5", "1.50", "-1.5", "15", "10000", "1e4", "10000.0", "0.00010", "1e-4", "123456789012345678901234567890.000000001"}},
		{pipeline.Float, "$1::float8", []string{"0", "-0", "0.1", "1e-1", "-0.1", "1e300", "0.30000000000000004"}},
		{pipeline.Boolean, "$1::boolean", []string{"true", "yes", "false"}},
		{pipeline.Date, "$1::date", []string{"2026-03-01", "1999-12-31", "2000-01-01"}},
		{pipeline.Timestamp, "$1::timestamp", []string{"2026-03-01", "2026-03-01 00:00:00", "2026-03-01 00:00:00.000001", "1969-12-31 23:59:59"}},
		{pipeline.TimestampTZ, "$1::timestamptz", []string{"2026-03-01T00:00:00Z", "2026-03-01T01:00:00+01:00", "2026-03-01T01:00:00Z"}},
		{pipeline.Interval, "$1::interval", []string{"1 day", "24:00:00", "P1M", "30 days", "P1Y", "360 days", "-24:00:00", "00:00:00.000001"}},
	} {
		table := &pipeline.Table{Name: "t", Key: []string{"k"}, Columns: []pipeline.Column{{Name: "k", Type: c.columnType}}}
		decoder, hasher := newDecoder(t, table, row.Settings{}), row.NewKeyHasher(table, table.Key)
		for _, cellText := range c.texts {
			decoder.Decode(nil, cells(cellText), 1)
			cellHash, isValid := hasher.HashDecoded(decoder)
			if !isValid {
				t.Fatalf("%s %q has no hash: %v", c.columnType, cellText, decoder.Faults())
			}
			for _, storedText := range c.texts {
				result := conn.PgConn().ExecParams(t.Context(), "SELECT "+c.selectSQL+", "+c.selectSQL+" = $2",
					[][]byte{[]byte(storedText), []byte(cellText)}, nil, nil, []int16{pgx.BinaryFormatCode}).Read()
				if result.Err != nil {
					t.Fatal(result.Err)
				}
				storedHash, _ := hasher.Hash(result.Rows[0][:1])
				if isEqual := result.Rows[0][1][0] == 1; isEqual != (storedHash == cellHash) {
					t.Errorf("%s: cell %q and stored %q have the hashes %x and %x, and PostgreSQL's = gives %t", c.columnType, cellText, storedText, cellHash, storedHash, isEqual)
				}
			}
		}
	}
}

func TestKeyHashSeparatesColumnsAndRefusesBlanks(t *testing.T) {
	table := &pipeline.Table{Name: "t", Columns: []pipeline.Column{
		{Name: "a", Type: pipeline.Text}, {Name: "b", Type: pipeline.Text}, {Name: "c", Type: pipeline.Decimal}, {Name: "d", Type: pipeline.Decimal},
	}}
	decoder, hasher := newDecoder(t, table, row.Settings{}), row.NewKeyHasher(table, []string{"a", "b", "c", "d"})
	records := map[uint64]string{}
	for record, expectedValid := range map[string]bool{"ab|c|1|23": true, "a|bc|1|23": true, "ab|c|12|3": true, "ab||1|23": false, "ab|c|x|23": false} {
		decoder.Decode(nil, cells(record), 1)
		hash, isValid := hasher.HashDecoded(decoder)
		if other := records[hash]; isValid != expectedValid || isValid && other != "" {
			t.Errorf("%q has the hash %x (valid: %t, expected %t), which %q has too", record, hash, isValid, expectedValid, other)
		}
		records[hash] = record
	}
	if _, isValid := hasher.Hash([][]byte{[]byte("a"), nil}); isValid {
		t.Error("a NULL has a hash")
	}
}
