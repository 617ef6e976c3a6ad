package activities

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestWebhookResponses(t *testing.T) {
	const redirectHint = "; set WAYBILL_WEBHOOK_URL to the address that it redirects to"
	for _, c := range []struct {
		status           int
		retryAfter       string
		expected         *redactedError
		redirectedBodies []string
	}{
		{status: 204},
		{status: 301, expected: &redactedError{Message: "the webhook returned 301 Moved Permanently" + redirectHint, IsNonRetryable: true}},
		{status: 302, expected: &redactedError{Message: "the webhook returned 302 Found" + redirectHint, IsNonRetryable: true}},
		{status: 308, redirectedBodies: []string{`"body"`}},
		{status: 404, expected: &redactedError{Message: "the webhook returned 404 Not Found", IsNonRetryable: true}},
		{status: 429, retryAfter: "soon", expected: &redactedError{Message: "the webhook returned 429 Too Many Requests"}},
		{status: 429, retryAfter: "30", expected: &redactedError{Message: "the webhook returned 429 Too Many Requests with Retry-After 30s", RetryDelay: 30 * time.Second}},
		{status: 500, expected: &redactedError{Message: "the webhook returned 500 Internal Server Error"}},
		{status: 503, retryAfter: "3600",
			expected: &redactedError{Message: "the webhook returned 503 Service Unavailable with Retry-After 1h0m0s", RetryDelay: time.Hour, IsNonRetryable: true}},
	} {
		var redirectedBodies []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				body, _ := io.ReadAll(r.Body)
				redirectedBodies = append(redirectedBodies, string(body)+r.Referer())
				return
			}
			w.Header().Set("Location", "/moved")
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		}))
		err := postJSON(t.Context(), server.URL+"/secret", "body")
		server.Close()
		actual, ok := errors.AsType[*redactedError](err)
		if err != nil && !ok {
			t.Fatal(err)
		}
		assertEqual(t, "error for "+http.StatusText(c.status), actual, c.expected)
		assertEqual(t, "requests after "+http.StatusText(c.status), redirectedBodies, c.redirectedBodies)
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for offset, expected := range map[time.Duration]time.Duration{time.Minute: time.Minute, -time.Minute: 0} {
			assertEqual(t, "delay", parseRetryAfter(http.Header{"Retry-After": {time.Now().Add(offset).UTC().Format(http.TimeFormat)}}), expected)
		}
	})
}
