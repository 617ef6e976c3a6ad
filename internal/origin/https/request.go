package https

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
)

const maxRedirects = 10

var client = &http.Client{Transport: newTransport(), CheckRedirect: checkRedirect}

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A compressed response has another entity tag, and no length.
	transport.DisableCompression = true
	return transport
}

// checkRedirect keeps credentials from other servers. The Referer header would have the query.
func checkRedirect(request *http.Request, previous []*http.Request) error {
	switch {
	case request.URL.Scheme != "https":
		return fault.NonRetryable("the server redirects to a URL that is not https://")
	case len(previous) >= maxRedirects:
		return fault.NonRetryable("the server redirects more than %d times", maxRedirects)
	case request.URL.Host != previous[0].URL.Host:
		request.Header.Del("Authorization")
	}
	request.Header.Del("Referer")
	return nil
}

// newRequest adds the credentials from the command line or the host's variables. There are none for all hosts.
func newRequest(ctx context.Context, method, location string) (*http.Request, error) {
	address := origin.ParseAddress(location)
	getSetting := func(name string) string {
		value, _ := address.LookupHostSetting("WAYBILL_HTTPS_" + name)
		return value
	}
	request, err := http.NewRequestWithContext(ctx, method, address.FormatOrigin()+encodeText(address.Path), nil)
	if err != nil {
		return nil, fault.NonRetryable("it is not a valid URL")
	}
	given := address.GetCredentials()
	request.URL.RawQuery = encodeText(cmp.Or(given.Query, strings.TrimPrefix(getSetting("QUERY"), "?")))
	if user, password := cmp.Or(given.User, getSetting("USER")), cmp.Or(given.Password, getSetting("PASSWORD")); user+password != "" {
		request.SetBasicAuth(user, password)
	} else if token := getSetting("TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	request.Header.Set("User-Agent", "waybill")
	return request, nil
}

// encodeText percent-encodes spaces and bytes outside ASCII, and leaves existing escapes as they are.
func encodeText(text string) string {
	var encoded []byte
	for _, b := range []byte(text) {
		if b <= ' ' || b >= 0x7f {
			encoded = fmt.Appendf(encoded, "%%%02X", b)
		} else {
			encoded = append(encoded, b)
		}
	}
	return string(encoded)
}

// send returns a response of any status. Its error does not have the URL.
func send(ctx context.Context, method, location string) (*http.Response, error) {
	request, err := newRequest(ctx, method, location)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if requestError, ok := errors.AsType[*url.Error](err); ok {
		err = requestError.Err
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return nil, fault.NonRetryable("%v; for a private certificate authority, set SSL_CERT_FILE", err)
	}
	if err != nil && strings.Contains(err.Error(), "Location header") {
		return nil, fault.NonRetryable("the server redirects to an invalid URL")
	}
	return response, err
}

// checkStatus returns nil for 200 OK.
func checkStatus(response *http.Response, location string) error {
	answer := fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound, code == http.StatusGone:
		return fs.ErrNotExist
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fault.NonRetryable("%s; check the worker's %s", answer, origin.ParseAddress(location).FormatVariable("WAYBILL_HTTPS_{USER,PASSWORD,TOKEN,QUERY}"))
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests:
		return errors.New(answer)
	}
	return fault.NonRetryable("%s", answer)
}
