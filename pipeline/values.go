package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/internal/suggest"
)

// Values holds the value of each parameter, as canonical text.
type Values map[string]string

var paramTypes = []Type{Text, Integer, Decimal, Boolean, Date, List}

// Values returns the parameters' defaults with set laid over them, each checked
// against its type and rules. The error is a Problems.
func (s *Spec) Values(set map[string]string) (Values, error) {
	var problems Problems
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if len(s.Params) == 0 {
			problems.add("", "cannot set %q, because %s has no parameters", name, s.Name)
		} else if _, declared := s.param(name); !declared {
			problems.add("", "%s has no parameter %q%s", s.Name, name, suggest.FormatChoices(name, s.paramNames()))
		}
	}
	values := Values{}
	for _, param := range s.Params {
		text, given := set[param.Name]
		if !given {
			text = param.Default
		}
		if value, err := param.read(text); err != nil {
			problems.add("", "parameter %s: %v", param.Name, err)
		} else {
			values[param.Name] = value
		}
	}
	if len(problems) == 0 {
		s.checkThresholds(values, &problems)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return values, nil
}

// Resolve returns the value of "@name", and any other text as it is.
func (v Values) Resolve(text string) string {
	if name, isParam := strings.CutPrefix(text, "@"); isParam {
		if value, known := v[name]; known {
			return value
		}
	}
	return text
}

func (s *Spec) param(name string) (Param, bool) {
	if i := slices.Index(s.paramNames(), name); i >= 0 {
		return s.Params[i], true
	}
	return Param{}, false
}

func (s *Spec) paramNames() []string { return each(s.Params, func(p Param) string { return p.Name }) }

func (p Param) read(text string) (string, error) {
	value, err := canonical(p.Type, text)
	if err != nil {
		return "", fmt.Errorf("%q %w", text, err)
	}
	if err := rule.CheckText(p.Validate, string(p.Type), value); err != nil {
		return "", fmt.Errorf("%q %w", text, err)
	}
	return value, nil
}

var decimalPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$`)

// canonical spells equal values alike, so that a run can tell when none changed.
func canonical(t Type, text string) (string, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errors.New("is not UTF-8 text")
	}
	switch trimmed := strings.TrimSpace(text); t {
	case Integer:
		n, err := strconv.ParseInt(trimmed, 10, 64)
		if err != nil {
			return "", errors.New("is not a whole number")
		}
		return strconv.FormatInt(n, 10), nil
	case Decimal:
		number, ok := exactNumber(trimmed)
		if !ok {
			return "", errors.New("is not a number such as 12.5")
		}
		digits, _ := number.FloatPrec()
		return number.FloatString(digits), nil
	case Boolean:
		switch strings.ToLower(trimmed) {
		case "true", "yes", "y", "1":
			return "true", nil
		case "false", "no", "n", "0":
			return "false", nil
		}
		return "", errors.New("is neither true nor false")
	case Date:
		if _, err := time.Parse(time.DateOnly, trimmed); err != nil {
			return "", errors.New("is not a date such as 2024-12-31")
		}
		return trimmed, nil
	case List:
		return strings.Join(listItems(text), ","), nil
	default:
		return text, nil
	}
}

func exactNumber(text string) (*big.Rat, bool) {
	if !decimalPattern.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

func listItems(text string) []string {
	items := each(strings.Split(text, ","), strings.TrimSpace)
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}
