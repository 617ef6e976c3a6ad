package e2e

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/testenv"
)

func (env *testEnv) createGrocerySales(data, table string) {
	env.t.Helper()
	env.queryRows("CREATE TABLE " + table + ` (index bigint, "Store_ID" int, "Date" timestamp, "Dept" int, "Weekly_Sales" float8)`)
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, env.databaseURL)
	env.requireNoError(err)
	defer conn.Close(ctx)
	_, err = conn.CopyFrom(ctx, strings.NewReader(env.readFile(filepath.Join(data, "grocery_sales.csv"))), "COPY "+table+" FROM STDIN (FORMAT csv, HEADER)")
	env.requireNoError(err)
}

func (env *testEnv) runAndAssertSales(data string, inputs ...string) {
	env.t.Helper()
	env.runPipeline(append([]string{"sales"}, inputs...)...)
	for _, name := range []string{"clean_data", "agg_data", "holiday_sales"} {
		env.assertTableMatchesCSV(env.parseCSV(env.readFile(env.getOutputPath(name+".csv"))), filepath.Join(data, "expected", name+".csv"), name != "holiday_sales")
	}
	env.assertContains(env.readFile(env.getOutputPath("clean_data.csv"))[:100], "Store_ID,Month,Dept,IsHoliday,Weekly_Sales,CPI,Unemployment\n")
	env.assertContains(env.readFile(env.getOutputPath("agg_data.csv")), "Month,Avg_Sales\n")

	env.runPipeline(append([]string{"sales", "--set", "fill=mean"}, inputs...)...)
	env.assertQueryResult("SELECT count(*) FROM clean_data", "106231")
	env.assertTableMatchesCSV(env.readTable("agg_data"), filepath.Join(data, "expected", "agg_data_mean_fill.csv"), false)
}

func TestSalesFromFiles(t *testing.T) {
	t.Parallel()
	data := testenv.Shared(t, "data/sales")
	newSharedEnv(t).runAndAssertSales(data, data)
}

func TestSalesFromATableOfTheTargetDatabase(t *testing.T) {
	t.Parallel()
	data := testenv.Shared(t, "data/sales")
	env := newSharedEnv(t)
	extra := filepath.Join(data, "extra_data.parquet")
	env.assertContains(env.runPipelineWithStatus(1, "sales", extra).Error, "no table public.grocery_sales")
	env.createGrocerySales(data, "public.weekly")
	env.runAndAssertSales(data, extra, "--set", "table=weekly")

	env.assertContains(env.withVariables("WAYBILL_SOURCE_URL=postgres:///elsewhere").runPipelineWithStatus(1, "sales", extra, "--set", "table=weekly").Error, "WAYBILL_SOURCE_URL")
}

func TestSalesFromAnotherServer(t *testing.T) {
	t.Parallel()
	data := testenv.Shared(t, "data/sales")
	source := newEnvWithDatabase(t)
	source.createGrocerySales(data, "public.grocery_sales")
	newStandaloneEnv(t).withVariables("WAYBILL_SOURCE_URL="+source.databaseURL).runAndAssertSales(data, filepath.Join(data, "extra_data.parquet"))
}
