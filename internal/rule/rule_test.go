package rule

import (
	"flag"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/go-playground/validator/v10"
	"pgregory.net/rapid"
)

var (
	others = map[string]string{"year": "integer", "kind": "text", "start": "date", "note": "text", "cap": "decimal"}
	values = map[string]string{"year": "1975", "kind": "car", "start": "2024-01-02"}
)

func otherValue(column string) string { return values[column] }

// verdicts list values, separated by semicolons, that pass and that break some rules.
var verdicts = []struct{ typ, tags, passes, breaks, clause string }{
	{"integer", "required", "0;-1", "", "is required"},
	{"boolean", "required", "false", "", "is required"},
	{"integer", "gte=1", ";1;10", "0;-5", "must be at least 1"},
	{"decimal", "omitempty,gte=0", ";0;0.001", "-5;-0.001", "must be at least 0"},
	{"decimal", "lt=0.3", "0.29999999999999999999;-7", "0.3;0.30000000000000000001;10", "must be less than 0.3"},
	{"integer", "max=9007199254740992", "9007199254740992", "9007199254740993", "must be at most 9007199254740992"},
	{"float", "min=-1e1", "-10;-9.5", "-10.5;-100", "must be at least -1e1"},
	{"decimal", "oneof=1.50 2", "1.5;2", "1;15", "must be one of 1.50, 2"},
	{"integer", "eq=0|gte=10", "0;10", "5", "must be exactly 0 or must be at least 10"},
	{"boolean", "eq=true", "true", "false", "must be exactly true"},
	{"timestamp", "gt=2024-01-02", "2024-01-02 00:00:00.5", "2024-01-02 00:00:00;2023-12-31 10:00:00", "must be after 2024-01-02"},
	{"interval", "lte=1h30m", "5400;-1", "5400.5", "must be at most 1h30m"},
	{"text", "len=3", ";EUR;été", "EU;1234", "must have exactly 3 characters"},
	{"text", "required,alphanum,excludesall=IOQ", "AB1", "AO1", "must contain none of the characters IOQ"},
	{"text", "required,alphanum,excludesall=IOQ", "AB1", "A-O;é", "must have only letters and digits"},
	{"text", "oneof='in stock' sold", "in stock;sold", "in;Sold", "must be one of in stock, sold"},
	{"text", "excludes=0x2C", "a b", "a,b", "must not contain ,"},
	{"text", "email", ";a@example.com", "a", "must be an email address"},
	{"list", "max=2", ";a\x00b", "a\x00b\x00c", "must have at most 2 items"},
	{"list", "unique", "a\x00b", "a\x00a", "must not repeat an item"},
	{"list", "min=1,dive,len=1", "a\x00b;a\x00", "a\x00bc", "has an item that must have exactly 1 character"},
	{"list", "dive,required", ";a", "a\x00", "must have no empty item"},
	{"date", "gtefield=start", ";2024-01-02", "2024-01-01", "must be no earlier than start"},
	{"decimal", "ltfield=cap,gtfield=year", "1975.5", "1975;200", "must be more than year"},
	{"text", "required_if=kind car year 1975.0", "x", "", "is required when kind is car and year is 1975.0"},
	{"text", "required_if=kind van,required_with=note,required_unless=kind car,required_without=note", "x", "", "is required when note is empty"},
	{"integer", "excluded_with=kind", "", "0", "must be empty when kind is filled"},
	{"text", "len_unless=3 year lt 1981,len_unless=2 year gt 1981", "ab", "abc", "must have exactly 2 characters unless year is more than 1981"},
	{"text", "len_unless=2 cap lt 5", "ab", "a", "must have exactly 2 characters unless cap is less than 5"},
}

func TestVerdicts(t *testing.T) {
	for _, c := range verdicts {
		checker, err := Compile(c.tags, c.typ, others)
		if err != nil {
			t.Errorf("%s: %v", c.tags, err)
			continue
		}
		for want, list := range map[string]string{"": c.passes, c.clause: c.breaks} {
			for value := range strings.SplitSeq(list, ";") {
				if got := checker.Check(value, otherValue); got != want {
					t.Errorf("%s on %q: got %q, want %q", c.tags, value, got, want)
				}
			}
		}
	}
}

// mistakes give a type, tags that validator would panic on or misjudge, and part of the refusal.
var mistakes = [][3]string{
	{"text", "requird", `did you mean "required"`},
	{"text", "required,,len=3", "a rule is missing"},
	{"text", "required=1", "takes no value"},
	{"text", "len=three", "needs a whole number"},
	{"text", "contains", "needs a value"},
	{"text", "dive,len=1", "dive is for a list"},
	{"text", "file", "unknown rule"},
	{"list", "email", "put dive before it"},
	{"list", "dive,dive", "does not apply"},
	{"integer", "gte=x", "needs a number"},
	{"integer", "len=3", "does not apply to a number"},
	{"decimal", "oneof=", "needs values"},
	{"boolean", "gt=false", "does not apply"},
	{"date", "gt=1/2/2024", "needs a date such as"},
	{"date", "gtfield=strat", `did you mean "start"`},
	{"date", "gtfield=year", "cannot compare"},
	{"text", "required_if=kind", "a column and a value"},
	{"text", "len_unless=17", "as in len_unless=17"},
}

func TestMistakesAreRefusedWhenADefinitionLoads(t *testing.T) {
	for _, c := range mistakes {
		if err := Probe(c[1], c[0], others); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s on %s: got %v, want %q", c[1], c[0], err, c[2])
		}
	}
}

func TestValidatorKnowsEveryRuleInTheCatalogue(t *testing.T) {
	tags := slices.AppendSeq(slices.Clone(standards), maps.Keys(plain))
	for name := range withParam {
		tags = append(tags, name+"=GB")
	}
	for _, tag := range tags {
		checker, err := Compile(tag, "text", nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range []string{"GB", "gb", "1", "a b", "é", "EUR", "a@example.com", "+14155550123", "0.5", "826"} {
			if got, want := checker.Check(value, nil) == "", plainValidator.Var(value, tag) == nil; got != want {
				t.Errorf("%s on %q: got %t, but validator says %t", tag, value, got, want)
			}
		}
	}
}

var plainValidator = validator.New()

func TestCheckText(t *testing.T) {
	for _, c := range [][4]string{
		{"gt=0,lte=1", "decimal", "1.00", ""},
		{"gt=0,lte=1", "decimal", "1e1", "must be at most 1"},
		{"gt=0", "decimal", "x", "must be a number such as 12.5"},
		{"dive,len=1", "list", "a, b", ""},
		{"required", "text", "", "is required"},
	} {
		if err := CheckText(c[0], c[1], c[2]); (err == nil) != (c[3] == "") || err != nil && err.Error() != c[3] {
			t.Errorf("%s on %q: got %v, want %q", c[0], c[2], err, c[3])
		}
	}
}

func TestNumbersCompareExactly(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	numbers := rapid.StringMatching(`-?[019]{1,20}(\.[019]{1,20})?`)
	rapid.Check(t, func(t *rapid.T) {
		value, bound := numbers.Draw(t, "value"), numbers.Draw(t, "bound")
		a, _ := new(big.Rat).SetString(value)
		b, _ := new(big.Rat).SetString(bound)
		order := a.Cmp(b)
		for name, want := range map[string]bool{"lt": order < 0, "lte": order <= 0, "eq": order == 0, "ne": order != 0, "gte": order >= 0, "gt": order > 0} {
			if got := CheckText(name+"="+bound, "decimal", value) == nil; got != want {
				t.Fatalf("%s %s %s gives %t", value, name, bound, got)
			}
		}
	})
}

// Whatever Compile accepts must judge any value without a panic, and alike as a whole and rule by rule.
func FuzzRules(f *testing.F) {
	for _, c := range verdicts {
		value, _, _ := strings.Cut(c.breaks, ";")
		f.Add(c.tags, c.typ, value)
	}
	for _, c := range mistakes {
		f.Add(c[1], c[0], "1")
	}
	f.Fuzz(func(t *testing.T, tags, typ, value string) {
		checker, err := Compile(tags, typ, others)
		if err != nil {
			return
		}
		value, _ = checker.kind.canonical(value)
		whole := checker.Check(value, otherValue)
		checker.terms.all, checker.itemTerms.all = nil, nil
		if single := checker.Check(value, otherValue); single != whole {
			t.Fatalf("%s on %q: %q as a whole, but %q rule by rule", tags, value, whole, single)
		}
	})
}
