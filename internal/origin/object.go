package origin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// NoVersion is the Version of an object whose origin cannot tell whether it has changed.
const NoVersion = "none"

// Object is one input: a file, or one member of a zip archive. It has JSON
// methods, so a struct that is stored as JSON must not embed it.
type Object struct {
	// Path is absolute or a URL, and need not be valid UTF-8.
	Path string
	// Member is the name of a member, if Path is a zip archive that could be listed.
	Member string
	// Size, ModTime, Version and ChangeTime are those of Path when it was listed.
	Size    int64
	ModTime time.Time
	// Version is opaque. For a local file it differs after any write, even one that keeps Size and ModTime.
	Version string
	// ChangeTime is the time of the last change of content or metadata. Unlike ModTime, a writer cannot set it.
	// It is zero if Version does not depend on a clock.
	ChangeTime time.Time
	// Named marks a file given as a path or matched by a glob, not found in a directory.
	Named bool
	// Root is the directory given as the path, the base of the glob, or the directory of a named file.
	Root string
}

// Location returns the name that users see: Path, then "/" and Member if there is one.
// It is valid UTF-8 without NUL, since such bytes are written as \xNN.
func (o Object) Location() string {
	location := o.Path
	if o.Member != "" {
		location += "/" + o.Member
	}
	if isValidText(location) {
		return location
	}
	var escaped []byte
	for location != "" {
		r, size := utf8.DecodeRuneInString(location)
		if r == 0 || r == utf8.RuneError && size == 1 {
			escaped = fmt.Appendf(escaped, `\x%02x`, location[0])
		} else {
			escaped = append(escaped, location[:size]...)
		}
		location = location[size:]
	}
	return string(escaped)
}

// isValidText reports whether PostgreSQL's text and jsonb can store s.
func isValidText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// storedObject is the JSON form of Object.
type storedObject struct {
	Path       byteString `json:"path"`
	Member     byteString `json:"member,omitempty"`
	Size       int64      `json:"size"`
	ModTime    time.Time  `json:"mod_time"`
	Version    string     `json:"version,omitempty"`
	ChangeTime time.Time  `json:"change_time,omitzero"`
	Named      bool       `json:"named,omitempty"`
	Root       byteString `json:"root,omitempty"`
}

// MarshalJSON preserves names that are not valid UTF-8.
func (o Object) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedObject{byteString(o.Path), byteString(o.Member), o.Size, o.ModTime, o.Version, o.ChangeTime, o.Named, byteString(o.Root)})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (o *Object) UnmarshalJSON(data []byte) error {
	var s storedObject
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*o = Object{string(s.Path), string(s.Member), s.Size, s.ModTime, s.Version, s.ChangeTime, s.Named, string(s.Root)}
	return nil
}

// byteString is stored as a JSON string if it is valid text, and otherwise as a base64String.
type byteString string

type base64String struct {
	Base64 []byte `json:"base64"`
}

func (s byteString) MarshalJSON() ([]byte, error) {
	if isValidText(string(s)) {
		return json.Marshal(string(s))
	}
	return json.Marshal(base64String{[]byte(s)})
}

func (s *byteString) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, (*string)(s))
	}
	var encoded base64String
	err := json.Unmarshal(data, &encoded)
	*s = byteString(encoded.Base64)
	return err
}
