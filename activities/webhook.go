package activities

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/waybill-etl/waybill/internal/fault"
)

// maxRetryAfter limits how long a webhook can keep a run's workflow open.
const maxRetryAfter = 5 * time.Minute

// webhookClient follows only the redirects that repeat the POST. The others would drop its body.
var webhookClient = &http.Client{CheckRedirect: func(request *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if request.Method != http.MethodPost || len(via) > maxRedirects || via[0].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	request.Header.Del("Referer") // the webhook's URL is a secret
	return nil
}}

// postJSON calls the webhook. Its errors are redacted, and so need no database.
func postJSON[Body any](ctx context.Context, webhookURL string, body Body) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhookURL, bytes.NewReader(encoded))
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return &redactedError{Message: "the webhook's URL is not valid", IsNonRetryable: true}
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return &redactedError{Message: "cannot reach the webhook: " + fault.Redact(err)}
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status < http.StatusMultipleChoices {
		return nil
	}
	// The response's own status text could repeat the request.
	failure := &redactedError{Message: fmt.Sprintf("the webhook returned %d %s", status, http.StatusText(status)), RetryDelay: parseRetryAfter(response.Header)}
	switch {
	case status < http.StatusBadRequest:
		failure.Message, failure.IsNonRetryable = failure.Message+"; set WAYBILL_WEBHOOK_URL to the address that it redirects to", true
	case failure.RetryDelay > 0:
		failure.Message, failure.IsNonRetryable = fmt.Sprintf("%s with Retry-After %v", failure.Message, failure.RetryDelay), failure.RetryDelay > maxRetryAfter
	default:
		failure.IsNonRetryable = status < http.StatusInternalServerError && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
	}
	return failure
}

// parseRetryAfter returns 0 if the header is absent, invalid or in the past.
func parseRetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(date.Sub(time.Now().Truncate(time.Second)), 0)
	}
	return 0
}
