package rule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/suggest"
)

// otherKind looks up a column that a rule names.
func (c *Checker) otherKind(name, column string) (kind, error) {
	typ, ok := c.others[column]
	if !ok {
		return "", fmt.Errorf("rule %s names %q, which is not another column that is read%s",
			name, column, suggest.FormatHint(column, slices.Sorted(maps.Keys(c.others))))
	}
	c.crossField = true
	return kindOf(typ), nil
}

func (c *Checker) compileFieldComparison(name string, relation comparison, column string, k kind) (term, error) {
	other, err := c.otherKind(name, column)
	switch ordered := relation.less != relation.greater; {
	case err != nil:
		return term{}, err
	case other != k:
		return term{}, fmt.Errorf("rule %s cannot compare %s with %s, which is %s", name, k, column, other)
	case ordered && (k == text || k == list || k == boolean):
		return term{}, notFor(name, k)
	}
	words := strings.Replace(relation.wordsFor(k), "exactly", "the same as", 1)
	return term{tag: tagOf(name, column), clause: "must be " + words + " " + column}, nil
}

func (c *Checker) compileCondition(name string, when condition, args []string) (term, error) {
	step, wanted := 1, "columns"
	if when.pairs {
		step, wanted = 2, "a column and a value"
	}
	if len(args) == 0 || len(args)%step != 0 {
		return term{}, fmt.Errorf("rule %s needs %s, separated by spaces", name, wanted)
	}
	var cases []string
	for group := range slices.Chunk(args, step) {
		other, err := c.otherKind(name, group[0])
		if err != nil {
			return term{}, err
		}
		state := when.state
		if when.pairs {
			state = group[1]
			if group[1], err = canonicalArgument(name, group[1], other); err != nil {
				return term{}, err
			}
		}
		cases = append(cases, group[0]+" is "+state)
	}
	demand := IsRequired
	if strings.HasPrefix(name, "excluded") {
		demand = "must be empty"
	}
	clause := demand + " " + when.when + " " + strings.Join(cases, when.join)
	return term{tag: tagOf(name, args...), clause: clause, judgesBlank: true}, nil
}

func (c *Checker) compileLengthUnless(args []string) (term, error) {
	const name = "len_unless"
	usage := errors.New("rule len_unless needs a length, a column, one of lt, lte, gt, gte, eq and ne, and a value, as in len_unless=17 year lt 1981")
	if len(args) != 4 {
		return term{}, usage
	}
	length, err := strconv.ParseUint(args[0], 10, 31)
	relation, known := comparisons[args[2]]
	if err != nil || !known {
		return term{}, usage
	}
	other, err := c.otherKind(name, args[1])
	if err != nil {
		return term{}, err
	}
	bound, err := canonicalArgument(name, args[3], other)
	clause := fmt.Sprintf("must have exactly %d characters unless %s is %s %s", length, args[1], relation.wordsFor(other), args[3])
	return term{tag: tagOf(name, strconv.FormatUint(length, 10), args[1], args[2], bound), clause: clause}, err
}
