package rule

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-playground/validator/v10"
)

// argumentSeparator joins the arguments of a rule once Compile has made them canonical.
const argumentSeparator = "\x00"

type checkerKey struct{}

// test is a rule of this package. It judges c.value.
type test func(c *Checker, param string) bool

// forText keeps validator's comparisons, which measure the length of a text or
// list. forValues replaces them with exact ones.
var (
	forText   = sync.OnceValue(newValidator)
	forValues = sync.OnceValue(func() *validator.Validate {
		v := newValidator()
		for name, comparison := range comparisons {
			register(v, name, func(c *Checker, param string) bool {
				return comparison.accepts(c.kind.compare(c.value, param))
			})
		}
		register(v, "oneof", isListed)
		register(v, "noneof", func(c *Checker, param string) bool { return !isListed(c, param) })
		return v
	})
)

func newValidator() *validator.Validate {
	v := validator.New()
	// validator reserves the name required, and under it refuses 0 and false.
	register(v, "not_blank", func(c *Checker, _ string) bool { return c.value != "" })
	register(v, "len_unless", hasLengthUnless)
	for name, characters := range alphabets {
		register(v, name, onlyOf(characters))
	}
	for name, comparison := range comparisons {
		register(v, name+"field", func(c *Checker, column string) bool {
			other := c.row(column)
			return other == "" || comparison.accepts(c.kind.compare(c.value, other))
		})
	}
	for name, when := range conditions {
		register(v, "required_"+name, func(c *Checker, param string) bool { return c.value != "" || !when.met(c, param) })
		register(v, "excluded_"+name, func(c *Checker, param string) bool { return c.value == "" || !when.met(c, param) })
	}
	return v
}

func register(v *validator.Validate, name string, holds test) {
	// It fails only for an empty name or function.
	_ = v.RegisterValidationCtx(name, func(ctx context.Context, field validator.FieldLevel) bool {
		return holds(ctx.Value(checkerKey{}).(*Checker), field.Param())
	})
}

const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", "0123456789"

// alphabets are rules for codes, which seldom repeat and so are checked on every
// row. validator's regular expressions for them take ten times as long as a table.
var alphabets = map[string]string{"alpha": letters, "alphanum": letters + digits, "number": digits}

func onlyOf(characters string) test {
	var allowed [256]bool
	for _, character := range characters {
		allowed[character] = true
	}
	return func(c *Checker, _ string) bool {
		return !slices.ContainsFunc([]byte(c.value), func(b byte) bool { return !allowed[b] })
	}
}

func isListed(c *Checker, param string) bool {
	for listed := range strings.SplitSeq(param, argumentSeparator) {
		if c.kind.compare(c.value, listed) == 0 {
			return true
		}
	}
	return false
}

func hasLengthUnless(c *Checker, param string) bool {
	length, param, _ := strings.Cut(param, argumentSeparator)
	if length == strconv.Itoa(utf8.RuneCountInString(c.value)) {
		return true
	}
	column, param, _ := strings.Cut(param, argumentSeparator)
	relation, bound, _ := strings.Cut(param, argumentSeparator)
	other := c.row(column)
	return other != "" && comparisons[relation].accepts(kindOf(c.others[column]).compare(other, bound))
}

// condition is what follows required_ or excluded_ in a rule's name.
type condition struct {
	// pairs says that each column is followed by a value to match. Otherwise a
	// column matches by being filled.
	pairs bool
	// all asks for every column to match, not just one; negated turns the answer round.
	all, negated      bool
	when, join, state string
}

var conditions = map[string]condition{
	"if":          {pairs: true, all: true, when: "when", join: " and "},
	"unless":      {pairs: true, negated: true, when: "unless", join: " or "},
	"with":        {when: "when", join: " or ", state: "filled"},
	"with_all":    {all: true, when: "when", join: " and ", state: "filled"},
	"without":     {all: true, negated: true, when: "when", join: " or ", state: "empty"},
	"without_all": {negated: true, when: "when", join: " and ", state: "empty"},
}

func (w condition) met(c *Checker, param string) bool {
	some, every := false, true
	for param != "" {
		var column, wanted string
		column, param, _ = strings.Cut(param, argumentSeparator)
		other := c.row(column)
		matches := other != ""
		if w.pairs {
			wanted, param, _ = strings.Cut(param, argumentSeparator)
			matches = other == wanted || matches && wanted != "" && kindOf(c.others[column]).compare(other, wanted) == 0
		}
		some, every = some || matches, every && matches
	}
	if w.all {
		return every != w.negated
	}
	return some != w.negated
}

// ownRules names the rules that are neither comparisons nor in the catalogue.
func ownRules() []string {
	names := []string{"required", "omitempty", "dive", "unique", "len_unless", "min", "max", "len"}
	for name := range comparisons {
		names = append(names, name, name+"field")
	}
	for name := range conditions {
		names = append(names, "required_"+name, "excluded_"+name)
	}
	slices.Sort(names)
	return names
}
