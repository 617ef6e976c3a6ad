package pipeline_test

import (
	"maps"
	"testing"

	"github.com/waybill-etl/waybill/pipeline"
)

var withParams = pipeline.Spec{
	Name: "p",
	Params: []pipeline.Param{
		{Name: "n", Type: pipeline.Integer, Default: "4", Validate: "gte=0"},
		{Name: "big", Type: pipeline.Integer, Default: "3000000000"},
		{Name: "share", Type: pipeline.Decimal, Default: "0.50"},
		{Name: "on", Type: pipeline.Boolean, Default: "Yes"},
		{Name: "day", Type: pipeline.Date, Default: "2024-02-29"},
		{Name: "word", Type: pipeline.Text, Default: "it's"},
		{Name: "codes", Type: pipeline.List, Default: `a, b"c,,d\`},
	},
	Baskets: []pipeline.Baskets{{SQL: "SELECT 1, 2", MinSupport: "@share", MinConfidence: "1"}},
}

func TestEqualValuesAreSpeltAlike(t *testing.T) {
	defaults, _ := withParams.Values(nil)
	got, err := withParams.Values(map[string]string{"n": " +4", "share": "5e-1", "on": "1"})
	if err != nil || !maps.Equal(got, defaults) {
		t.Errorf("got %v, %v; want %v", got, err, defaults)
	}
}

func TestValuesRefuses(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"shar", "1", `p has no parameter "shar"; did you mean "share"?`},
		{"n", "1.5", `parameter n: "1.5" is not a whole number`},
		{"n", "-1", `parameter n: "-1" must be at least 0`},
		{"share", "1/2", `parameter share: "1/2" is not a number such as 12.5`},
		{"share", "2", `baskets[0].min_support: "2" is not a share above 0 and up to 1, such as 0.01`},
		{"on", "maybe", `parameter on: "maybe" is neither true nor false`},
		{"day", "2023-02-29", `parameter day: "2023-02-29" is not a date such as 2024-12-31`},
		{"word", "a\x00", `parameter word: "a\x00" is not UTF-8 text`},
	} {
		if _, err := withParams.Values(map[string]string{test.name: test.value}); err == nil || err.Error() != test.want {
			t.Errorf("%s=%s: got %v, want %s", test.name, test.value, err, test.want)
		}
	}
}
