package suggest

import "testing"

func TestFindNearest(t *testing.T) {
	candidates := []string{"id", "Total", "totals", "description"}
	for word, expected := range map[string]string{"totl": "Total", "TOTALS": "totals", "desc": "description", "x": "", "price": "", "": ""} {
		if actual := FindNearest(word, candidates); actual != expected {
			t.Errorf("FindNearest(%q) = %q, expected %q", word, actual, expected)
		}
	}
}

func TestFormatChoices(t *testing.T) {
	for _, test := range []struct {
		word     string
		choices  []string
		expected string
	}{
		{"lime", []string{"bar", "line", "table"}, `; did you mean "line"?`},
		{"scatter", []string{"bar", "line", "table"}, "; use one of bar, line, table"},
		{"ymd", []string{"dmy", "mdy"}, "; use one of dmy, mdy"},
		{"a", nil, ""},
	} {
		if actual := FormatChoices(test.word, test.choices); actual != test.expected {
			t.Errorf("FormatChoices(%q, %q) = %q, expected %q", test.word, test.choices, actual, test.expected)
		}
	}
}
