package activities

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// Lateness is the result of a freshness check. It has only counts, since a sender's name can be a cell value.
type Lateness struct {
	Late       int `json:"late"`
	BecameLate int `json:"became_late"`
	Recovered  int `json:"recovered"`
}

// CheckFreshness posts the senders that have become late or have recovered to the webhook, all in one call.
// Without a webhook it records nothing, so that a worker which has one still reports them.
func (a *Activities) CheckFreshness(ctx context.Context) (lateness Lateness, err error) {
	err = a.Store.ReportLateness(ctx, func(changes freshness.Changes) (bool, error) {
		if lateness.Late = len(changes.AllLate); a.WebhookURL == "" {
			return false, nil
		}
		if lateness.BecameLate, lateness.Recovered = len(changes.BecameLate), len(changes.Recovered); lateness.BecameLate+lateness.Recovered == 0 {
			return true, nil
		}
		return true, postJSON(ctx, a.WebhookURL, struct {
			Text      string           `json:"text"`
			Late      []notifiedSender `json:"late"`
			Recovered []notifiedSender `json:"recovered"`
		}{slackEscaper.Replace(formatLateness(changes)), toNotifiedSenders(changes.BecameLate), toNotifiedSenders(changes.Recovered)})
	})
	return lateness, err
}

// notifiedSender is a sender in the webhook's body.
type notifiedSender struct {
	Pipeline string `json:"pipeline"`
	freshness.Key
	Due      time.Time `json:"due"`
	LoadedAt time.Time `json:"loaded_at,omitzero"`
}

func toNotifiedSenders(statuses []freshness.Status) []notifiedSender {
	senders := make([]notifiedSender, len(statuses))
	for i, status := range statuses {
		if senders[i] = (notifiedSender{Pipeline: status.Pipeline, Key: status.GetKey(), Due: status.Due}); status.LastDelivery != nil {
			senders[i].LoadedAt = status.LastDelivery.LoadedAt
		}
	}
	return senders
}

func formatLateness(changes freshness.Changes) string {
	return "Waybill:" + formatSenders("became late", changes.BecameLate) + formatSenders("recovered", changes.Recovered) + " For details: waybill status"
}

// maxNamedSenders limits each list of senders in the webhook's text.
const maxNamedSenders = 10

func formatSenders(predicate string, statuses []freshness.Status) string {
	if len(statuses) == 0 {
		return ""
	}
	var names []string
	for _, status := range statuses[:min(len(statuses), maxNamedSenders)] {
		name := status.Schema + "." + status.Table
		if status.Name != "" {
			name = status.Name + " (" + name + ")"
		}
		names = append(names, summary.EscapeControlCodes(name))
	}
	list := strings.Join(names, ", ")
	if omittedCount := len(statuses) - len(names); omittedCount > 0 {
		list += fmt.Sprintf(" and %d more", omittedCount)
	}
	return fmt.Sprintf(" %s %s: %s.", summary.FormatCount(len(statuses), "sender"), predicate, list)
}
