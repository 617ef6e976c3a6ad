package origin

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// Credentials are the parts of a URL that must not be stored or shown. Any query may be a signature.
type Credentials struct{ User, Password, Query string }

var (
	hostPattern  = regexp.MustCompile(`^[\w.:-]+$`)
	portPattern  = regexp.MustCompile(`^\d{0,5}$`)
	queryPattern = regexp.MustCompile(`\?[\w-]+=`)
	// escapedTextPattern matches the percent-encoding of a space or of a byte outside ASCII.
	escapedTextPattern = regexp.MustCompile(`(?i)%(?:20|[89a-f][0-9a-f])`)
)

// errInvalidURL does not quote the URL, which may have credentials.
var errInvalidURL = errors.New("a URL has no valid host, port or percent-encoding; write a /, ? or # in a password as %2F, %3F or %23, and an @ in a path as %40")

// SplitCredentials checks a URL that a user gave, and separates its credentials. No error quotes them.
func SplitCredentials(text string) (location string, credentials Credentials, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	switch scheme = strings.ToLower(scheme); scheme {
	case "https":
		rest, _, _ = strings.Cut(rest, "#")
		rest, credentials.Query, _ = strings.Cut(rest, "?")
	case "s3", "sftp":
		if queryPattern.MatchString(rest) {
			return "", credentials, fmt.Errorf("an %s:// URL takes no query", scheme)
		}
	default:
		return "", credentials, fmt.Errorf("%s:// URLs are not supported; use s3://, sftp:// or https://", scheme)
	}
	a := ParseAddress(scheme + "://" + rest)
	user, password, _ := strings.Cut(a.User, ":")
	user, userErr := url.PathUnescape(user)
	password, passwordErr := url.PathUnescape(password)
	// In user:123/abc@host, the password's start would pass for a port.
	hasSplitPassword := a.User == "" && a.Port != "" && strings.Contains(a.Path, "@")
	if hasSplitPassword || !hostPattern.MatchString(a.Host) || !portPattern.MatchString(a.Port) || userErr != nil || passwordErr != nil || strings.ContainsAny(user, "/:") {
		return "", credentials, errInvalidURL
	}
	switch credentials.Password = password; {
	case scheme == "s3" && a.User+a.Port != "":
		return "", credentials, errors.New("an s3:// URL has only a bucket and a key; set AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the rest")
	case scheme == "sftp" && user == "":
		return "", credentials, fmt.Errorf("the URL of %s has no user; write sftp://USER@%[1]s/DIRECTORY/", a.Host)
	case scheme == "sftp":
		a.User, a.Host = user, strings.ToLower(a.Host)
	case scheme == "https":
		// Some services take a token as the user.
		credentials.User, a.User, a.Host = user, "", strings.ToLower(a.Host)
		// Patterns and placeholders see the name as it is displayed.
		a.Path = escapedTextPattern.ReplaceAllStringFunc(a.Path, func(escape string) string {
			text, _ := url.PathUnescape(escape) // the pattern matches only valid escapes
			return text
		})
		if a.Path == "" || strings.HasSuffix(a.Path, "/") {
			return "", credentials, fmt.Errorf("%s is a directory, which HTTPS cannot list; give the URL of each file", a)
		}
	}
	return a.String(), credentials, nil
}

// processCredentials has the Credentials that were given on this process's command line, by getCredentialsKey.
var processCredentials sync.Map

func (a Address) getCredentialsKey() string {
	if a.Scheme == "https" {
		return a.String()
	}
	return a.FormatOrigin()
}

// SetCredentials makes credentials available to a worker in this process.
func (a Address) SetCredentials(credentials Credentials) {
	processCredentials.Store(a.getCredentialsKey(), credentials)
}

// GetCredentials returns what SetCredentials was given for an HTTPS URL, or for the account of another.
func (a Address) GetCredentials() Credentials {
	value, _ := processCredentials.Load(a.getCredentialsKey())
	credentials, _ := value.(Credentials)
	return credentials
}
