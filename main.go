// Waybill turns the files that partners send into trusted PostgreSQL tables,
// with every row accounted for.
package main

import (
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter"
	"github.com/waybill-etl/waybill/starter/embedded"
	"github.com/waybill-etl/waybill/workflows/cars"
	"github.com/waybill-etl/waybill/workflows/procurement"
	"github.com/waybill-etl/waybill/workflows/retail"
	"github.com/waybill-etl/waybill/workflows/sales"
)

func main() {
	starter.Main(starter.Options{
		Pipelines: []pipeline.Spec{sales.Spec(), cars.Spec(), procurement.Spec(), retail.Spec()},
		Servers:   embedded.Servers{},
	})
}
