package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func getExamplePath(name string) string { return filepath.Join(testenv.Root(), "examples", name) }

func TestGoProgramInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	env.writeFile("main.go", env.readFile(getExamplePath("go-program/main.go")))
	env.writeFile("go.sum", env.readFile(filepath.Join(testenv.Root(), "go.sum")))
	const module = "github.com/waybill-etl/waybill"
	env.writeFile("go.mod", strings.Replace(env.readFile(filepath.Join(testenv.Root(), "go.mod")), module, "example.com/meters", 1)+
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, testenv.Root()))
	built := env.waitForExit(env.launchProgram("sh", "-c", "go build -o meters . && go version -m meters"))
	if built.status != 0 || strings.Contains(built.stdout, "go.temporal.io/server") {
		t.Fatalf("expected a successful build without the Temporal server: %+v", built)
	}

	env.binary = env.resolvePath("meters")
	env.assertContains(env.runCommandWithStatus(2, "run", "meters", getExamplePath("go-program/data")).stderr, "TEMPORAL_ADDRESS")
	env, startTemporal := env.withExternalTemporal(t)
	startTemporal()
	env.startWorker()
	env.assertEqual("ledger", env.runPipeline("meters", getExamplePath("go-program/data")).Tables, map[string]ledger.Counts{"readings": {Files: 1, Read: 5, Inserted: 4, Rejected: 1}})
	env.assertQueryResult("SELECT count(*) FROM usage_by_meter", "3")
}

func TestShopExample(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	definition := getExamplePath("shop/pipeline.yaml")
	env.mustRunCommand("check", definition)
	run := env.runPipeline(definition, getExamplePath("shop/data"))
	env.assertCounts(run, "orders", ledger.Counts{Files: 1, Read: 7, Inserted: 6, Orphaned: 1})
	env.assertCounts(run, "order_lines", ledger.Counts{Files: 1, Read: 12, Inserted: 9, Rejected: 1, Orphaned: 2})

	env.queryRows("INSERT INTO customers (customer_id) VALUES ('0009')")
	run = env.runPipeline(definition, getExamplePath("shop/data"))
	if run.Tables["orders"].Adopted != 1 || run.Tables["order_lines"].Adopted != 1 {
		t.Errorf("the customer's order and its line were not adopted: %+v", run.Tables)
	}
}

func TestDealerProviderExample(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeSamples()
	builtin := env.runPipeline("cars", "samples/cars").Tables["dealer_data"]
	run := env.runPipeline(getExamplePath("dealer-provider/pipeline.yaml"), "samples/cars", getExamplePath("dealer-provider/data"))
	env.assertCounts(run, "dealer_data", ledger.Counts{Files: builtin.Files + 1, FilesSkipped: builtin.Files, Read: 4, Inserted: 4})
}

func TestBasketsExample(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	definition := getExamplePath("baskets/pipeline.yaml")
	env.queryRows(env.readFile(getExamplePath("baskets/sample.sql")))
	env.mustRunCommand("check", definition)
	env.runPipeline(definition)
	env.assertQueryResult("SELECT antecedent, consequent, count FROM rules ORDER BY 1", "{butter}|bread|4 {pasta}|tomatoes|3")

	env.queryRows(`TRUNCATE public.purchases; INSERT INTO public.purchases SELECT receipt, string_to_table(basket, ',')
		FROM string_to_table(` + pg.Literal(env.readFile(testenv.Shared(t, "data/baskets/groceries.csv"))) + `, E'\n') WITH ORDINALITY b (basket, receipt)`)
	env.runPipeline(definition, "--set", "min_support=0.01", "--set", "min_confidence=0.5")
	env.assertQueryResult("SELECT (SELECT count(*) FROM itemsets), (SELECT count(*) FROM rules)", "333|15")
}
