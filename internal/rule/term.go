package rule

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-playground/validator/v10"
)

// IsRequired is the clause for a blank where the rule required applies.
const IsRequired = "is required"

// term is what stands between two commas: one rule, or several joined by |.
type term struct {
	kind     kind
	validate *validator.Validate
	// tag is what validator is given, with canonical arguments.
	tag    string
	clause string
	// builtIn says that one of validator's own rules takes part.
	builtIn     bool
	judgesBlank bool
}

// terms are a list of tags. all joins them, so that a good value costs one call to validator.
type terms struct {
	each []term
	all  *term
}

var (
	unescape = strings.NewReplacer("0x2C", ",", "0x7C", "|")
	escape   = strings.NewReplacer(",", "0x2C", "|", "0x7C")
	argument = regexp.MustCompile(`'[^']*'|\S+`)
)

func (c *Checker) compileTerms(tags []string, k kind) (terms, error) {
	var compiled terms
	for _, tag := range tags {
		if tag == "omitempty" || tag == "omitnil" {
			continue // every rule passes over blanks already
		}
		whole := term{kind: k, validate: forValues(), judgesBlank: true}
		if k == text || k == list {
			whole.validate = forText()
		}
		var choices, clauses []string
		for choice := range strings.SplitSeq(tag, "|") {
			name, param, _ := strings.Cut(choice, "=")
			t, err := c.compileRule(name, unescape.Replace(param), k)
			if err != nil {
				return terms{}, err
			}
			choices, clauses = append(choices, t.tag), append(clauses, t.clause)
			whole.builtIn = whole.builtIn || t.builtIn
			whole.judgesBlank = whole.judgesBlank && t.judgesBlank
		}
		whole.tag, whole.clause = strings.Join(choices, "|"), strings.Join(clauses, " or ")
		compiled.add(whole)
	}
	return compiled, nil
}

func (ts *terms) add(t term) {
	ts.each = append(ts.each, t)
	if ts.all != nil {
		t.tag, t.builtIn = ts.all.tag+","+t.tag, ts.all.builtIn || t.builtIn
	}
	ts.all = &t
}

func (c *Checker) compileRule(name, param string, k kind) (term, error) {
	family, suffix, _ := strings.Cut(name, "_")
	if when, ok := conditions[suffix]; ok && (family == "required" || family == "excluded") {
		return c.compileCondition(name, when, arguments(param))
	}
	if relation, ok := strings.CutSuffix(name, "field"); ok && comparisons[relation].words != "" {
		return c.compileFieldComparison(name, comparisons[relation], param, k)
	}
	_, compares := comparisonOf(name)
	switch {
	case name == "required" && param == "":
		return term{tag: "not_blank", clause: IsRequired, judgesBlank: true}, nil
	case name == "len_unless" && k == text:
		return c.compileLengthUnless(arguments(param))
	case name == "unique" && k == list && param == "":
		return term{tag: name, clause: "must not repeat an item", builtIn: true}, nil
	case compares && (k == list || k == text && name != "eq" && name != "ne"):
		return compileLength(name, param, k)
	case compares && k != text:
		return compileComparison(name, param, k)
	case (name == "oneof" || name == "noneof") && k != text && k != list:
		return compileChoice(name, arguments(param), k)
	}
	return compileBuiltIn(name, param, k)
}

func compileLength(name, param string, k kind) (term, error) {
	count, err := strconv.ParseUint(param, 10, 31)
	if err != nil {
		return term{}, fmt.Errorf("on %s, rule %s measures length and needs a whole number, as in %[2]s=3", k, name)
	}
	unit := "character"
	if k == list {
		unit = "item"
	}
	if count != 1 {
		unit += "s"
	}
	comparison, _ := comparisonOf(name)
	clause := fmt.Sprintf("must have %s %d %s", comparison.words, count, unit)
	return term{tag: tagOf(name, strconv.FormatUint(count, 10)), clause: clause, builtIn: true}, nil
}

func compileComparison(name, param string, k kind) (term, error) {
	if name == "len" || k == boolean && name != "eq" && name != "ne" {
		return term{}, notFor(name, k)
	}
	bound, err := canonicalArgument(name, param, k)
	if synonym, ok := synonyms[name]; ok {
		name = synonym
	}
	return term{tag: tagOf(name, bound), clause: "must be " + comparisons[name].wordsFor(k) + " " + param}, err
}

func compileChoice(name string, args []string, k kind) (term, error) {
	if len(args) == 0 {
		return term{}, fmt.Errorf("rule %s needs values, separated by spaces", name)
	}
	clause := fmt.Sprintf(withParam[name], strings.Join(args, ", "))
	for i, arg := range args {
		var err error
		if args[i], err = canonicalArgument(name, arg, k); err != nil {
			return term{}, err
		}
	}
	return term{tag: tagOf(name, args...), clause: clause}, nil
}

func canonicalArgument(name, arg string, k kind) (string, error) {
	value, err := k.canonical(arg)
	if err != nil {
		return "", fmt.Errorf("rule %s needs %s, not %q", name, k.example(), arg)
	}
	return value, nil
}

// arguments splits a parameter at spaces, except within single quotes.
func arguments(param string) []string {
	args := argument.FindAllString(param, -1)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "'", "")
	}
	return args
}

func tagOf(name string, args ...string) string {
	return name + "=" + escape.Replace(strings.Join(args, argumentSeparator))
}

func notFor(name string, k kind) error {
	if k == list {
		return fmt.Errorf("rule %s does not apply to a list; put dive before it to check each item", name)
	}
	return fmt.Errorf("rule %s does not apply to %s", name, k)
}
