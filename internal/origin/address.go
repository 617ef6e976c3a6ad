package origin

import (
	"net"
	"os"
	"path"
	"regexp"
	"strings"
)

// Address is a local path or a URL, in parts. It has no password and no query.
type Address struct {
	// Scheme, User, Host and Port are empty for a local path. For S3, Host is the bucket.
	Scheme, User, Host, Port string
	// Path is literal, and starts with a slash unless it is empty.
	Path string
}

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// IsRemote reports whether location is a URL.
func IsRemote(location string) bool {
	return !strings.HasPrefix(location, "/") && schemePattern.MatchString(location)
}

// ParseAddress splits an absolute local path, or a URL without credentials.
func ParseAddress(location string) Address {
	if !IsRemote(location) {
		return Address{Path: location}
	}
	var a Address
	a.Scheme, a.Host, _ = strings.Cut(location, "://")
	if i := strings.IndexByte(a.Host, '/'); i >= 0 {
		a.Host, a.Path = a.Host[:i], a.Host[i:]
	}
	if user, host, hasUser := strings.CutLast(a.Host, "@"); hasUser {
		a.User, a.Host = user, host
	}
	if host, port, err := net.SplitHostPort(a.Host); err == nil {
		a.Host, a.Port = host, port
	}
	a.Host = strings.Trim(a.Host, "[]")
	return a
}

// FormatOrigin returns the URL without its path, which is equal for two files of one origin. It is empty for a local path.
func (a Address) FormatOrigin() string {
	if a.Scheme == "" {
		return ""
	}
	authority := strings.TrimSuffix(net.JoinHostPort(a.Host, a.Port), ":")
	if a.User != "" {
		authority = a.User + "@" + authority
	}
	return a.Scheme + "://" + authority
}

func (a Address) String() string { return a.FormatOrigin() + a.Path }

var nonAlphanumericPattern = regexp.MustCompile(`[^A-Z0-9]`)

// FormatVariable returns the name of the environment variable that gives a setting for this host alone.
func (a Address) FormatVariable(name string) string {
	if a.Scheme == "" {
		return name + "_LOCAL"
	}
	return name + "_" + nonAlphanumericPattern.ReplaceAllString(strings.ToUpper(a.Host), "_")
}

// LookupHostSetting returns the environment variable NAME_HOST_PORT or, if that is not set, NAME_HOST.
func (a Address) LookupHostSetting(name string) (value string, isSet bool) {
	name = a.FormatVariable(name)
	if value, isSet = os.LookupEnv(name + "_" + a.Port); isSet && a.Port != "" {
		return value, true
	}
	return os.LookupEnv(name)
}

// GetSetting returns the host's own value of an environment variable, even an empty one, or else the variable itself.
func (a Address) GetSetting(name string) string {
	if value, isSet := a.LookupHostSetting(name); isSet {
		return value
	}
	return os.Getenv(name)
}

// IsSameOrigin reports whether two locations are both local, in one bucket, or of one account on one server.
func IsSameOrigin(a, b string) bool {
	return ParseAddress(a).FormatOrigin() == ParseAddress(b).FormatOrigin()
}

// Join appends a relative path to a directory. Unlike path.Join, it keeps the two slashes of a URL.
func Join(directory, relativePath string) string {
	return strings.TrimSuffix(directory, "/") + "/" + relativePath
}

// GetDirectory returns location without its last segment. Unlike path.Dir, it keeps the two slashes of a URL.
func GetDirectory(location string) string {
	if !IsRemote(location) {
		return path.Dir(location)
	}
	a := ParseAddress(location)
	a.Path, _, _ = strings.CutLast(a.Path, "/")
	return a.String()
}

// Contains reports whether location is directory, or is below it.
func Contains(directory, location string) bool {
	rest, hasPrefix := strings.CutPrefix(location, strings.TrimSuffix(directory, "/"))
	return hasPrefix && (rest == "" || rest[0] == '/')
}

// IsGlob reports whether location has a wildcard. An HTTPS URL has none, since it cannot be listed.
func IsGlob(location string) bool { return GetBase(location) != location }

// GetBase returns the directory above the first wildcard of a glob, and any other location unchanged.
func GetBase(location string) string {
	a := ParseAddress(location)
	if i := strings.IndexAny(a.Path, "*?[{"); i >= 0 && a.Scheme != "https" {
		a.Path = a.Path[:strings.LastIndexByte(a.Path[:i], '/')+1]
		return a.String()
	}
	return location
}
