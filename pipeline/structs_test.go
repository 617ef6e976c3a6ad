package pipeline_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/waybill-etl/waybill/pipeline"
)

func TestStructsAndYAMLGiveOneSpec(t *testing.T) {
	type Keyed struct {
		Code string `db:"code" from:"Code|SKU" upper:"true" validate:"required"`
	}
	type Row struct {
		Keyed
		Count   *uint16          `db:"count" nulls:"-|n/a" strip:"pcs|Stk" map:"none=0|pair=2" default:"1"`
		Price   udecimal.Decimal `db:"price"`
		Weight  float32          `db:"weight"`
		Fragile bool             `db:"fragile"`
		Day     time.Time        `db:"day" type:"date" format:"DD.MM.YYYY"`
		Seen    *time.Time       `db:"seen"`
		Took    time.Duration    `db:"took"`
		Tags    []string         `db:"tags"`
		Label   string           `db:"label" template:"{code}/{day}"`
		Total   udecimal.Decimal `db:"total" sql:"count * price"`
		Scratch int              `db:"-"`
	}
	got, err := pipeline.Build(pipeline.Spec{Name: "p", Tables: []pipeline.Table{{Name: "t", Columns: pipeline.Columns[Row]()}}})
	if err != nil {
		t.Fatal(err)
	}
	want, err := pipeline.Parse("p.yaml", []byte(`
name: p
tables:
  t:
    columns:
      code: {type: text, from: [Code, SKU], upper: true, validate: required}
      count: {type: integer, nulls: ["-", n/a], strip: [pcs, Stk], map: {none: 0, pair: 2}, default: 1}
      price: decimal
      weight: float
      fragile: boolean
      day: {type: date, format: DD.MM.YYYY}
      seen: timestamp
      took: interval
      tags: list
      label: {type: text, template: "{code}/{day}"}
      total: {type: decimal, sql: count * price}
`), nil)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v, %v", got, want, err)
	}
}

func TestBuildReportsFlawedStructs(t *testing.T) {
	type Row struct {
		Untagged string
		Nested   map[string]int `db:"nested"`
		Loud     string         `db:"loud" upper:"very"`
	}
	_, err := pipeline.Build(pipeline.Spec{Name: "p", Tables: []pipeline.Table{
		{Name: "t", Columns: pipeline.Columns[Row]()},
		{Name: "u", Columns: pipeline.Columns[int]()},
	}})
	const want = `tables.t.columns.Untagged: field Untagged needs a db tag with its column's name, or db:"-"
tables.t.columns.nested: field Nested is a map[string]int, which no column can hold
tables.t.columns.loud: field Loud has upper:"very", which must be "true" or "false"
tables.u.columns.int: Columns needs a struct type`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}
