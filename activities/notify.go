package activities

import (
	"context"
	"fmt"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// Notify posts a run's failure, held files or counts to the webhook, and reports whether one is configured.
// It does not use the database, which may be the cause of the failure.
func (a *Activities) Notify(ctx context.Context, result Result) (bool, error) {
	if a.WebhookURL == "" {
		return false, nil
	}
	run := activity.GetInfo(ctx).WorkflowExecution.ID
	err := postJSON(ctx, a.WebhookURL, struct {
		Text string `json:"text"`
		Run  string `json:"run"`
		Result
	}{slackEscaper.Replace(formatNotification(run, result)), run, result})
	return err == nil, err
}

// slackEscaper keeps a file name from becoming a link or a mention.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func formatNotification(run string, result Result) string {
	details := " For details: waybill runs " + run
	switch {
	case result.Status != ledger.Failed && result.HeldFiles == result.RepeatedHeldFiles:
		var total ledger.Counts
		for _, counts := range result.Tables {
			total = total.Add(counts)
		}
		return fmt.Sprintf("Waybill run %s published: %d read, %d inserted, %d updated, %d removed, %d rejected.%s",
			run, total.Read, total.Inserted, total.Updated, total.Removed, total.Rejected, details)
	case result.Status != ledger.Failed:
		return fmt.Sprintf("Waybill run %s published, but held %d of its files.%s", run, result.HeldFiles-result.RepeatedHeldFiles, details)
	case result.Published:
		return fmt.Sprintf("Waybill run %s published, but its derived tables are stale: %s.%s", run, result.Error, details)
	default:
		return fmt.Sprintf("Waybill run %s failed: %s.%s", run, result.Error, details)
	}
}
