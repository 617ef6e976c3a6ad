package derive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/history"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/sqlscan"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// Check has PostgreSQL plan all of a job's SQL against empty, temporary copies
// of its tables, and returns what it refuses. The caller rolls tx back.
func Check(ctx context.Context, tx pgx.Tx, job *store.Job) (problems []error, err error) {
	if err := pg.Exec(ctx, tx, "SELECT set_config('"+pg.UserSearchPathSetting+"', "+pg.BuildSearchPathSQL("pg_temp, "+pg.Ident(job.Schema))+", true)"); err != nil {
		return nil, err
	}
	c := &checker{tx: tx, job: job}
	for _, t := range table.All(&job.Spec, job.Schema) {
		c.create(ctx, "table", t.Name, t.Shape())
		if t.Orphans != "" && c.made(t.Name) {
			c.create(ctx, "table", t.Orphans, t.OrphanShape())
		}
		if t.KeepsHistory() && c.made(t.Name) {
			c.err = errors.Join(c.err, c.defineHistory(ctx, t))
		}
		if t.RejectsView != "" {
			c.derive(ctx, t.RejectsView, pg.Query{SQL: store.BuildRejectsViewSQL(t)})
		}
	}
	for _, t := range job.Spec.Tables {
		for _, rule := range t.HoldIf {
			c.try(ctx, "hold_if "+rule.Name+" of "+t.Name, func(tx pgx.Tx) error {
				_, err := c.query(rule.SQL).Selected().Within("EXPLAIN WITH incoming AS (TABLE "+pg.Ident(t.Name)+")", "").Exec(ctx, tx)
				return err
			})
		}
	}
	for _, check := range job.Spec.Checks {
		c.plan(ctx, "check "+check.Name, check.SQL)
	}
	for _, baskets := range job.Spec.Baskets {
		c.create(ctx, "baskets", baskets.Itemsets, itemsetShape)
		c.create(ctx, "baskets", baskets.Rules, ruleShape)
	}
	for _, derived := range job.Spec.Derived {
		c.derive(ctx, derived.Name, c.query(derived.SQL))
		if derived.OrderBy != "" && c.made(derived.Name) {
			c.plan(ctx, "order_by of "+derived.Name, "TABLE "+pg.Ident(derived.Name)+" ORDER BY "+derived.OrderBy)
		}
	}
	for _, baskets := range job.Spec.Baskets {
		c.try(ctx, "baskets for "+baskets.Rules, func(tx pgx.Tx) error {
			_, err := buildBasketQuery(ctx, tx, c.query(baskets.SQL))
			return err
		})
	}
	for _, export := range job.Spec.Exports {
		c.plan(ctx, "export "+export.File, export.SQL)
	}
	for _, section := range job.Spec.Report {
		c.plan(ctx, fmt.Sprintf("report section %q", section.Title), section.SQL)
	}
	return c.problems, c.err
}

type checker struct {
	tx       pgx.Tx
	job      *store.Job
	problems []error
	// unmade lists the tables whose own SQL was refused.
	unmade []string
	// functions lists the temporary as-of functions.
	functions []string
	err       error
}

func (c *checker) made(name string) bool { return !slices.Contains(c.unmade, name) }

// query binds the job's parameters. It qualifies each call of a temporary function, since PostgreSQL
// does not search pg_temp for functions.
func (c *checker) query(sql string) pg.Query {
	tokens, _ := sqlscan.Tokenize(sql) // pipeline.Build reports SQL that does not scan
	for i, token := range slices.Backward(tokens) {
		isCall := token.Kind != sqlscan.Literal && i+1 < len(tokens) && tokens[i+1].Is("(")
		if isCall && slices.Contains(c.functions, token.Text) && (i == 0 || !tokens[i-1].Is(".")) {
			sql = sql[:token.Start] + "pg_temp." + sql[token.Start:]
		}
	}
	return pg.Bind(sql, c.job.Spec.Params, c.job.Values)
}

// defineHistory creates temporary copies of a table's history view and as-of function, unless their names are taken.
func (c *checker) defineHistory(ctx context.Context, t table.Table) error {
	name, conflict := history.ChooseViewName(t, &c.job.Spec)
	if conflict != "" {
		return nil
	}
	existing, err := table.Inspect(ctx, c.tx, pg.Ident(t.Schema, name))
	if err != nil || existing.Exists() && !existing.IsOwned() {
		return err
	}
	function, err := history.InspectFunction(ctx, c.tx, t, existing.OID)
	if err != nil {
		return err
	}
	t.Schema = "pg_temp"
	statements := []string{table.Create(t.VersionsIdent(), t.VersionShape()), "CREATE VIEW " + pg.Ident(t.Schema, name) + " AS " + history.BuildViewSQL(t, nil)}
	if function != history.FunctionForeign {
		statements, c.functions = append(statements, history.BuildFunctionSQL(t, name)), append(c.functions, history.FormatFunctionName(t))
	}
	return pg.ExecUserSQL(ctx, c.tx, statements...)
}

// try reports whether PostgreSQL takes the work.
func (c *checker) try(ctx context.Context, subject string, work func(pgx.Tx) error) bool {
	err := pgx.BeginFunc(ctx, c.tx, work)
	final := fault.AsNonRetryable(err)
	switch {
	case final == nil:
		c.err = errors.Join(c.err, err)
	case pg.HasCode(err, pg.UndefinedTable) && slices.ContainsFunc(c.unmade, func(name string) bool {
		return final.Cause == fmt.Sprintf("relation %q does not exist", name)
	}):
		// Its cause has been named.
	default:
		c.problems = append(c.problems, fmt.Errorf("%s: %w", subject, final))
	}
	return err == nil
}

func (c *checker) make(ctx context.Context, kind, name string, statement pg.Query) {
	if !c.try(ctx, kind+" "+name, func(tx pgx.Tx) error { _, err := statement.Exec(ctx, tx); return err }) {
		c.unmade = append(c.unmade, name)
	}
}

func (c *checker) create(ctx context.Context, kind, name string, shape []table.Column) {
	c.make(ctx, kind, name, pg.Query{SQL: table.Create(pg.Ident("pg_temp", name), shape)})
}

func (c *checker) derive(ctx context.Context, name string, query pg.Query) {
	c.make(ctx, "derived table", name, query.Selected().Within("CREATE TABLE "+pg.Ident("pg_temp", name)+" AS", "WITH NO DATA"))
}

func (c *checker) plan(ctx context.Context, subject, sql string) {
	c.try(ctx, subject, func(tx pgx.Tx) error {
		_, err := c.query(sql).Selected().Within("EXPLAIN", "").Exec(ctx, tx)
		return err
	})
}
