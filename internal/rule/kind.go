package rule

import (
	"cmp"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// kind groups the column types whose values compare alike.
type kind string

const (
	text     kind = "text"
	number   kind = "a number"
	boolean  kind = "a boolean"
	moment   kind = "a date or timestamp"
	interval kind = "an interval"
	list     kind = "a list"
)

func kindOf(typ string) kind {
	switch typ {
	case "integer", "decimal", "float":
		return number
	case "boolean":
		return boolean
	case "date", "timestamp", "timestamptz":
		return moment
	case "interval":
		return interval
	case "list":
		return list
	}
	return text
}

func (k kind) example() string {
	switch k {
	case number:
		return "a number such as 12.5"
	case boolean:
		return "true or false"
	case moment:
		return "a date such as 2024-12-31"
	case interval:
		return "a duration such as 1h30m"
	}
	return string(k)
}

var (
	plainNumber  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	errMalformed = errors.New("malformed")
)

// canonical puts a value that a definition spells into the form that Check takes.
func (k kind) canonical(value string) (string, error) {
	switch k {
	case number:
		if !plainNumber.MatchString(value) {
			return "", errMalformed
		}
		exact, _ := new(big.Rat).SetString(value)
		return decimalText(exact), nil
	case boolean:
		truth, err := strconv.ParseBool(value)
		return strconv.FormatBool(truth), err
	case interval:
		duration, err := time.ParseDuration(value)
		return decimalText(big.NewRat(int64(duration), int64(time.Second))), err
	case moment:
		for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339} {
			if at, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
				return at.UTC().Format("2006-01-02 15:04:05.999999"), nil
			}
		}
		return "", errMalformed
	case list:
		items := strings.Split(value, ",")
		for i, item := range items {
			items[i] = strings.TrimSpace(item)
		}
		return strings.Join(items, ItemSeparator), nil
	}
	return value, nil
}

func decimalText(exact *big.Rat) string {
	places, _ := exact.FloatPrec()
	return exact.FloatString(places)
}

// compare orders two canonical values that are not blank.
func (k kind) compare(a, b string) int {
	switch k {
	case number, interval:
		return compareNumbers(a, b)
	case moment:
		const midnight = " 00:00:00"
		return strings.Compare(strings.TrimSuffix(a, midnight), strings.TrimSuffix(b, midnight))
	}
	return strings.Compare(a, b)
}

func compareNumbers(a, b string) int {
	switch negativeA, negativeB := a[0] == '-', b[0] == '-'; {
	case negativeA && negativeB:
		a, b = b[1:], a[1:]
	case negativeA:
		return -1
	case negativeB:
		return 1
	}
	wholeA, _, _ := strings.Cut(a, ".")
	wholeB, _, _ := strings.Cut(b, ".")
	return cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), strings.Compare(a, b))
}

// comparison is one of the six ways in which two values can be related.
type comparison struct {
	less, equal, greater bool
	// words follow "must be", and timeWords do so for a date.
	words, timeWords string
}

var comparisons = map[string]comparison{
	"eq":  {false, true, false, "exactly", "exactly"},
	"ne":  {true, false, true, "other than", "other than"},
	"lt":  {true, false, false, "less than", "before"},
	"lte": {true, true, false, "at most", "no later than"},
	"gt":  {false, false, true, "more than", "after"},
	"gte": {false, true, true, "at least", "no earlier than"},
}

// synonyms are validator's other names for comparisons.
var synonyms = map[string]string{"min": "gte", "max": "lte", "len": "eq"}

func comparisonOf(name string) (comparison, bool) {
	c, ok := comparisons[cmp.Or(synonyms[name], name)]
	return c, ok
}

func (c comparison) accepts(order int) bool {
	return order < 0 && c.less || order == 0 && c.equal || order > 0 && c.greater
}

func (c comparison) wordsFor(k kind) string {
	if k == moment {
		return c.timeWords
	}
	return c.words
}
