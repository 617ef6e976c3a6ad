package publish

import (
	"context"
	"fmt"
	"strings"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// runChecks runs every check on the tables as they would be published.
func runChecks(ctx context.Context, step *store.Step) error {
	var failures []string
	var samples []ledger.ResultSet
	for _, check := range step.Run.Job.Spec.Checks {
		rows, err := step.BindQuery(check.SQL).Selected().FetchResultSet(ctx, step.Tx, "Rows that fail the check "+check.Name, sampleRowCount)
		if err != nil {
			return fmt.Errorf("check %s: %w", check.Name, err)
		}
		if rows.Total > 0 {
			failures = append(failures, fmt.Sprintf("the check %q failed (rows found: %d)", check.Name, rows.Total))
			samples = append(samples, rows)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return &fault.Error{Cause: strings.Join(failures, "; "), Samples: samples}
}
