package origin_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/origin"
)

func TestSplitCredentials(t *testing.T) {
	type result struct {
		Location string
		origin.Credentials
	}
	for text, expected := range map[string]result{
		"S3://bucket/a b/c?.csv":                       {Location: "s3://bucket/a b/c?.csv"},
		"sftp://me@corp.example@Host:2222/in/":         {Location: "sftp://me@corp.example@host:2222/in/"},
		"sftp://me:se%2Fcret@[::1]:22/in/*.csv":        {"sftp://me@[::1]:22/in/*.csv", origin.Credentials{Password: "se/cret"}},
		"sftp://me:se@cret@host":                       {"sftp://me@host", origin.Credentials{Password: "se@cret"}},
		"https://secret@host/a%20%C3%A9%2Fb.csv#frag":  {"https://host/a é%2Fb.csv", origin.Credentials{User: "secret"}},
		"https://me:secret@host/a.csv?sig=secret&a=/@": {"https://host/a.csv", origin.Credentials{User: "me", Password: "secret", Query: "sig=secret&a=/@"}},
	} {
		location, credentials, err := origin.SplitCredentials(text)
		if diff := cmp.Diff(expected, result{location, credentials}); diff != "" || err != nil {
			t.Errorf("%s: %v (-expected +actual):\n%s", text, err, diff)
		}
	}
}

func TestInvalidURLsAreRefusedWithoutTheirCredentials(t *testing.T) {
	for text, expected := range map[string]string{
		"http://me:secret@host/a.csv":          "not supported",
		"s3://key:secret@bucket/a.csv":         "only a bucket and a key",
		"s3://bucket/a.csv?X-Amz-Sig=secret":   "takes no query",
		"sftp://:secret@host/in/":              "has no user",
		"sftp://me:secret/2@host/in/":          "percent-encoding",
		"sftp://me:12/secret@host/in/":         "percent-encoding",
		"sftp://me:secret%@host/in/":           "percent-encoding",
		"https://me:12/secret@host/a.csv":      "percent-encoding",
		"https://me:secret?@host/a.csv":        "percent-encoding",
		"https://me:secret@host/in/?k=secret":  "cannot list",
		"https://me:secret@host?k=secret/a.cs": "cannot list",
	} {
		if _, _, err := origin.SplitCredentials(text); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives the error %v, expected one with %q and no credentials", text, err, expected)
		}
	}
}

func TestSettingOfAHostOverridesTheGeneralOne(t *testing.T) {
	for name, value := range map[string]string{"S": "general", "S_A_EXAMPLE": "host", "S_A_EXAMPLE_2222": "port", "S_MY_BUCKET": "bucket", "S_LOCAL": ""} {
		t.Setenv(name, value)
	}
	var actual []string
	for _, location := range []string{"sftp://u@a.example/", "sftp://u@a.example:22/", "sftp://u@a.example:2222/", "sftp://u@b.example/", "s3://my-bucket/", "/inbox"} {
		actual = append(actual, origin.ParseAddress(location).GetSetting("S"))
	}
	if diff := cmp.Diff([]string{"host", "host", "port", "general", "bucket", ""}, actual); diff != "" {
		t.Error(diff)
	}
}
