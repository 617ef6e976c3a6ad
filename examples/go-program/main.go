// Command go-program is Waybill with a pipeline of its own: daily meter readings.
package main

import (
	"time"

	"github.com/quagmt/udecimal"

	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter"
)

// Reading is what one meter counted on one day.
type Reading struct {
	Meter string           `db:"meter" upper:"true" validate:"startswith=M-"`
	Day   time.Time        `db:"day" type:"date"`
	Used  udecimal.Decimal `db:"used_kwh" from:"kWh" validate:"required,gte=0"`
}

func main() {
	spec := pipeline.Spec{
		Name:    "meters",
		Tables:  []pipeline.Table{{Name: "readings", Key: []string{"meter", "day"}, Columns: pipeline.Columns[Reading]()}},
		Derived: []pipeline.Derived{{Name: "usage_by_meter", SQL: "SELECT meter, sum(used_kwh) AS used_kwh FROM readings GROUP BY meter"}},
	}
	starter.Main(starter.Options{Pipelines: []pipeline.Spec{spec}})
}
