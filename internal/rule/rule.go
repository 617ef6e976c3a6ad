// Package rule checks values against tags in the syntax of
// go-playground/validator, adapted to tables: required means not blank, other
// rules pass over blanks, numbers and dates compare exactly, and cross-field
// rules name columns.
package rule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

// ItemSeparator joins the items of a list for Check. No text can contain it.
const ItemSeparator = "\x00"

// Row gives the value of another column, in the form that Check takes.
type Row func(column string) string

// Checker applies one column's rules. It is for one goroutine.
type Checker struct {
	kind   kind
	others map[string]string
	// terms apply to the value, and itemTerms, those after dive, to each item.
	terms, itemTerms terms
	crossField       bool

	// The rules of this package find the Checker in ctx, and in it what they judge.
	ctx   context.Context
	value string
	items []string
	row   Row
}

// Probe says whether tags are usable on a column of that type. others maps the
// table's other columns to their types.
func Probe(tags, typ string, others map[string]string) error {
	_, err := Compile(tags, typ, others)
	return err
}

// Required reports whether tags refuse a blank whatever the other columns hold.
func Required(tags string) bool {
	own, _ := splitTags(tags)
	return slices.Contains(own, "required")
}

// CheckText checks a parameter's value, which has a decimal dot, an ISO date or
// a comma-separated list. The error is a clause such as "must be at least 1".
func CheckText(tags, typ, value string) error {
	checker, err := Compile(tags, typ, nil)
	if err != nil {
		return err
	}
	if value != "" {
		if value, err = checker.kind.canonical(value); err != nil {
			return fmt.Errorf("must be %s", checker.kind.example())
		}
	}
	if broken := checker.Check(value, nil); broken != "" {
		return errors.New(broken)
	}
	return nil
}

// Compile prepares tags for a column, with the arguments of Probe.
func Compile(tags, typ string, others map[string]string) (*Checker, error) {
	c := &Checker{kind: kindOf(typ), others: others}
	c.ctx = context.WithValue(context.Background(), checkerKey{}, c)
	own, items := splitTags(tags)
	if items != nil && c.kind != list {
		return nil, fmt.Errorf("dive is for a list, but this is %s", c.kind)
	}
	var err error
	if c.terms, err = c.compileTerms(own, c.kind); err != nil {
		return nil, err
	}
	if c.itemTerms, err = c.compileTerms(items, text); err != nil {
		return nil, err
	}
	return c, nil
}

// splitTags returns the tags before dive and, if there is a dive, those after it.
func splitTags(tags string) (own, items []string) {
	if strings.TrimSpace(tags) == "" || tags == "-" {
		return nil, nil
	}
	own = strings.Split(tags, ",")
	for i, tag := range own {
		own[i] = strings.TrimSpace(tag)
	}
	if dive := slices.Index(own, "dive"); dive >= 0 {
		return own[:dive], own[dive+1:]
	}
	return own, nil
}

// CrossField reports whether a verdict depends on other columns.
func (c *Checker) CrossField() bool { return c.crossField }

// Trivial reports whether every value that is not blank passes.
func (c *Checker) Trivial() bool {
	return len(c.itemTerms.each) == 0 && !slices.ContainsFunc(c.terms.each, func(t term) bool { return t.clause != IsRequired })
}

// Check returns the first rule that value breaks as a clause, such as "must be
// at least 1", or "" if it breaks none. A blank is "", a number has no exponent
// or spare zeros, a time is "2006-01-02 15:04:05.999999" in UTC, and an
// interval is a number of seconds.
func (c *Checker) Check(value string, row Row) string {
	c.row = row
	if broken := c.firstBroken(c.terms, value); broken != "" {
		return broken
	}
	if value == "" || len(c.itemTerms.each) == 0 {
		return ""
	}
	for item := range strings.SplitSeq(value, ItemSeparator) {
		if broken := c.firstBroken(c.itemTerms, item); broken == IsRequired {
			return "must have no empty item"
		} else if broken != "" {
			return "has an item that " + broken
		}
	}
	return ""
}

func (c *Checker) firstBroken(terms terms, value string) string {
	c.value = value
	if value != "" && terms.all != nil && c.holds(terms.all) {
		return ""
	}
	for i := range terms.each {
		if term := &terms.each[i]; !c.holds(term) {
			return term.clause
		}
	}
	return ""
}

func (c *Checker) holds(t *term) bool {
	if c.value == "" && !t.judgesBlank {
		return true
	}
	field := lend(&c.value)
	if t.builtIn && t.kind == list {
		c.items = slices.AppendSeq(c.items[:0], strings.SplitSeq(c.value, ItemSeparator))
		field = lend(&c.items)
	}
	return t.validate.VarCtx(c.ctx, field, t.tag) == nil
}

// lend makes an interface that holds *value itself, where any(*value) would
// allocate a copy. validator copies what a pointer leads to, so that is no cheaper.
// It keeps nothing of a value, which may therefore change once it has returned.
func lend[T string | []string](value *T) any {
	var boxed any = *new(T)
	(*struct{ typ, data unsafe.Pointer })(unsafe.Pointer(&boxed)).data = unsafe.Pointer(value)
	return boxed
}
