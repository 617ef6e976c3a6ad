package cell_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
)

var sqlTypes = map[pipeline.Type]string{
	pipeline.Text: "text", pipeline.Integer: "bigint", pipeline.Decimal: "numeric", pipeline.Float: "float8",
	pipeline.Boolean: "boolean", pipeline.Date: "date", pipeline.Timestamp: "timestamp", pipeline.TimestampTZ: "timestamptz",
	pipeline.Interval: "interval", pipeline.List: "text[]",
}

// The server must make of the bytes what it makes of the expected text, and send the same bytes back.
func TestPostgreSQLReadsEveryTypeFromBinaryCopy(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "SET TimeZone = 'Asia/Kolkata'; SET DateStyle = 'German'"); err != nil {
		t.Fatal(err)
	}
	for typ, sqlType := range sqlTypes {
		t.Run(string(typ), func(t *testing.T) {
			values := valuesOf(t, typ)
			data := []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
			for text, value := range values {
				data = binary.BigEndian.AppendUint16(data, 2)
				data = append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...)
				data = append(binary.BigEndian.AppendUint32(data, uint32(len(value))), value...)
			}
			table := "of_" + string(typ)
			if _, err := conn.Exec(t.Context(), fmt.Sprintf("CREATE TABLE %s (spelt text, value %s)", table, sqlType)); err != nil {
				t.Fatal(err)
			}
			if _, err := conn.PgConn().CopyFrom(t.Context(), bytes.NewReader(data), "COPY "+table+" FROM STDIN (FORMAT binary)"); err != nil {
				t.Fatal(err)
			}
			const binaryFormat = 1
			query := fmt.Sprintf("SELECT spelt, value, spelt::%s FROM %s", sqlType, table)
			result := conn.PgConn().ExecParams(t.Context(), query, nil, nil, nil, []int16{binaryFormat}).Read()
			if result.Err != nil || len(result.Rows) != len(values) {
				t.Fatalf("%d of %d rows came back: %v", len(result.Rows), len(values), result.Err)
			}
			for _, row := range result.Rows {
				if sent := values[string(row[0])]; !bytes.Equal(row[1], sent) || !bytes.Equal(row[2], sent) {
					t.Errorf("%q was sent as %x and stored as %x; the server reads it as %x", row[0], sent, row[1], row[2])
				}
			}
		})
	}
}

// valuesOf returns the bytes of the listed forms and of generated values, by their canonical text.
func valuesOf(t *testing.T, typ pipeline.Type) map[string][]byte {
	values := map[string][]byte{}
	for _, f := range allForms() {
		for want, spellings := range f.reads {
			if f.typ == typ {
				values[want], _ = f.parser(t).Append(nil, spellings[0], f.typed)
			}
		}
	}
	p := setting{typ: typ}.parser(t)
	for seed := range 200 {
		text := writings[typ].Example(seed)
		value, problem := p.Append(nil, text, true)
		if problem != "" {
			t.Fatalf("%q %s", text, problem)
		}
		values[string(cell.AppendText(nil, typ, value))] = value
	}
	return values
}
