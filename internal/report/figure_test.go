package report

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/pipeline"
)

// labels lists the texts of the first drawing of a class, which is wide or narrow.
func labels(page, class string) []string {
	_, drawing, _ := strings.Cut(page, `<div class="`+class+`">`)
	drawing, _, _ = strings.Cut(drawing, "</svg>")
	var texts []string
	for _, match := range regexp.MustCompile(`<text[^>]*>([^<]*)<`).FindAllStringSubmatch(drawing, -1) {
		texts = append(texts, html.UnescapeString(match[1]))
	}
	return texts
}

func TestChartLabels(t *testing.T) {
	for name, c := range map[string]struct {
		section     Section
		class, want string
	}{
		"names are ranked, with exact figures": {
			section(pipeline.BarChart, "shop|#sales", "North|12345.60", "|-3", "South|"), "wide", "North,12,345.60,(none),-3,South,no value",
		},
		"months are columns over round values": {
			section(pipeline.BarChart, "month|#sales", "Jan|1200", "Feb|2900", "Mar|50"), "wide", "0,1k,2k,3k,Jan,Feb,Mar,Month",
		},
		"skipped numbers keep their place": {
			section(pipeline.BarChart, "#size|#orders", "10|1", "20|2", "50|2"), "wide", "0,0.5,1,1.5,2,10,20,30,40,50,Size",
		},
		"codes are no scale": {
			section(pipeline.BarChart, "#store_id|#orders", "10|1", "20|2", "50|2"), "wide", "10,1,20,2,50,2",
		},
		"many days are marked by month": {
			section(pipeline.LineChart, "day|#sales", repeat(120, day)...), "wide", "0,20,40,60,80,100,Apr 2026,May 2026,Jun 2026,Jul 2026,Day",
		},
		"a phone gets fewer labels": {
			section(pipeline.LineChart, "day|#sales", repeat(9, day)...), "narrow", "0,20,40,60,80,2026-03-04,2026-03-07,2026-03-10,Day",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := strings.Join(labels(render(t, ledger.Run{}, c.section), c.class), ","); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestPieSumsItsSmallSlicesExactly(t *testing.T) {
	rows := append(repeat(7, func(i int) string { return fmt.Sprintf("big%d|1000", i) }), "x|0.1", "y|0.2")
	assertInOrder(t, extractText(render(t, ledger.Run{}, section(pipeline.PieChart, "shop|#sales", rows...))), "Sales (EUR)", "big6 1,000 14.3%", "2 others 0.3 0.0%")
}

func TestPieOfWhatIsNoWholeBecomesBars(t *testing.T) {
	negative, partial := section(pipeline.PieChart, "shop|#sales", "a|5", "b|-1"), section(pipeline.PieChart, "shop|#sales", "a|5", "b|1")
	partial.Result.Total = 3
	for _, s := range []Section{negative, partial} {
		if page := render(t, ledger.Run{}, s); strings.Contains(page, `class="pie"`) || !slices.Contains(labels(page, "wide"), "5") {
			t.Errorf("%v is not drawn as bars", s.Result)
		}
	}
}

func TestSeriesShareAChartOnlyIfTheyShareAScale(t *testing.T) {
	for row, want := range map[string]int{"a|10|30": 1, "a|10|30000": 2} {
		if got := strings.Count(render(t, ledger.Run{}, section(pipeline.BarChart, "shop|#orders|#sales", row)), "<figure>"); got != want {
			t.Errorf("%s gives %d charts, want %d", row, got, want)
		}
	}
}

func TestOneRowOfAmountsBecomesTiles(t *testing.T) {
	assertInOrder(t, extractText(render(t, ledger.Run{}, section(pipeline.TableChart, "#orders|#spend", "16091|"))), "Orders 16,091 Spend –")
}

func TestOddResultsStillDraw(t *testing.T) {
	broken := regexp.MustCompile(`[ "]-?(NaN|[+-]?Inf|\d{7,})[ ".]`)
	for _, kind := range kinds {
		for _, label := range []string{"shop", "#size"} {
			for _, values := range [][]string{
				{}, {"0"}, {"0", "0", "0"}, {"", "", ""}, {"", "1", ""}, {"-1", "-2", "-3"}, {"NaN", "Infinity", "1"},
				{"1e-300", "0", "2e-300"}, {"1e99", "1e300", "-1e99"}, slices.Repeat([]string{"1"}, 3000),
			} {
				rows := repeat(len(values), func(i int) string { return fmt.Sprintf("%d|%s", i-1, values[i]) })
				page := render(t, ledger.Run{}, section(kind, label+"|#sales", rows...))
				for _, tag := range tags.FindAllString(page, -1) {
					if broken.MatchString(tag) {
						t.Errorf("%s of %.3q by %s draws %.200s", kind, values[:min(len(values), 3)], label, tag)
					}
				}
			}
		}
	}
}
