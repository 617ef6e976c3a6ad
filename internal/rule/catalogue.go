package rule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/suggest"
)

// The catalogue holds validator's rules for text, with what each asks in plain
// words. It leaves out those that look at the worker's disk or network, whose
// verdict would depend on where a row is checked.
var (
	withParam = map[string]string{
		"eq": "must be %s", "ne": "must not be %s",
		"eq_ignore_case": "must be %s", "ne_ignore_case": "must not be %s",
		"oneof": "must be one of %s", "oneofci": "must be one of %s",
		"noneof": "must be none of %s", "noneofci": "must be none of %s",
		"contains": "must contain %s", "containsrune": "must contain %s",
		"excludes": "must not contain %s", "excludesrune": "must not contain %s",
		"containsany": "must contain one of the characters %s",
		"excludesall": "must contain none of the characters %s",
		"startswith":  "must start with %s", "startsnotwith": "must not start with %s",
		"endswith": "must end with %s", "endsnotwith": "must not end with %s",
		"datetime":                "must be a time written like %s",
		"postcode_iso3166_alpha2": "must be a postcode of %s",
	}
	plain = map[string]string{
		"alpha": "must have only the letters A to Z", "alphaspace": "must have only the letters A to Z and spaces",
		"alphanum": "must have only letters and digits", "alphanumspace": "must have only letters, digits and spaces",
		"alphaunicode": "must have only letters", "alphanumunicode": "must have only letters and digits",
		"ascii": "must have only ASCII characters", "printascii": "must have only printable ASCII characters",
		"lowercase": "must be in lower case", "uppercase": "must be in upper case",
		"number": "must have only digits", "numeric": "must be a number", "boolean": "must be true or false",
		"email": "must be an email address", "e164": "must be a phone number such as +14155550123",
		"url": "must be a URL", "http_url": "must be an http or https URL", "https_url": "must be an https URL",
		"latitude": "must be a latitude", "longitude": "must be a longitude",
		"iso4217": "must be a currency code such as EUR", "country_code": "must be a country code",
		"iso3166_1_alpha2": "must be a two-letter country code", "iso3166_1_alpha3": "must be a three-letter country code",
		"luhn_checksum": "must have a right check digit", "credit_card": "must be a card number",
	}
	standards = strings.Fields(`base32 base64 base64rawurl base64url bcp47_language_tag bic bic_iso_9362_2014
		btc_addr btc_addr_bech32 cidr cidrv4 cidrv6 cmyk cron cve datauri dns_rfc1035_label ein eth_addr
		eth_addr_checksum eu_country_code fqdn hexadecimal hexcolor hostname hostname_port hostname_rfc1123 hsl hsla html
		html_encoded ip ipv4 ipv6 isbn isbn10 isbn13 iscolor iso3166_1_alpha2_eu iso3166_1_alpha3_eu
		iso3166_1_alpha_numeric iso3166_2 issn json jwt mac md4 md5 mongodb multibyte rgb rgba semver sha256 sha384 sha512
		ssn timezone ulid uri url_encoded urn_rfc2141 uuid uuid3 uuid4 uuid5 uuid7 uuid_rfc4122`)
	// alsoForNumbers give the same verdict on a number as on its digits.
	alsoForNumbers = []string{"latitude", "longitude", "luhn_checksum", "number", "numeric", "iso3166_1_alpha_numeric"}
)

func compileBuiltIn(name, param string, k kind) (term, error) {
	clause, isPlain := plain[name]
	if slices.Contains(standards, name) {
		clause, isPlain = "must be a valid "+name, true
	}
	pattern, takesParam := withParam[name]
	switch {
	case !isPlain && !takesParam:
		return term{}, unknown(name, param, k)
	case k != text && (k != number || !slices.Contains(alsoForNumbers, name)):
		return term{}, notFor(name, k)
	case isPlain && param != "":
		return term{}, fmt.Errorf("rule %s takes no value", name)
	case isPlain:
		return term{tag: name, clause: clause, builtIn: true}, nil
	case param == "":
		return term{}, fmt.Errorf("rule %s needs a value after =", name)
	}
	shown := param
	if strings.Contains(name, "oneof") {
		shown = strings.Join(arguments(param), ", ")
	}
	return term{tag: tagOf(name, param), clause: fmt.Sprintf(pattern, shown), builtIn: true}, nil
}

func unknown(name, param string, k kind) error {
	own := ownRules()
	switch {
	case name == "":
		return errors.New("a rule is missing beside a comma or |; within a value, write those as 0x2C and 0x7C")
	case slices.Contains(own, name) && param != "" && name != "len_unless":
		return fmt.Errorf("rule %s takes no value", name)
	case slices.Contains(own, name):
		return notFor(name, k)
	}
	names := slices.Concat(own, slices.Sorted(maps.Keys(withParam)), slices.Sorted(maps.Keys(plain)), standards)
	return fmt.Errorf("unknown rule %q%s", name, suggest.FormatHint(name, names))
}
