package report

import (
	"html/template"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/pipeline"
)

// figure is a section ready to show: a table, or charts with their table folded away.
type figure struct {
	Section
	Table  table
	Panels []panel
	// Drawn is how many rows the charts show, if that is not all of them.
	Drawn int64
}

// panel is one chart. Text in an SVG shrinks with it, so a phone gets a drawing of its own.
type panel struct {
	Caption      string
	Legend       []key
	Wide, Narrow template.HTML
	// Pie is the only drawing of a pie chart.
	Pie template.HTML
}

// key is one entry of a legend. Only a pie's have a Value and a Share.
type key struct {
	Colour             string
	Name, Value, Share string
}

// plot is the data of one chart.
type plot struct {
	// axis is the name of the labels' column.
	axis   string
	labels []string
	series []series
}

type series struct {
	name, unit string
	colour     int
	// values are NaN where there is none. They only place marks: figures come from texts.
	values []float64
	texts  []string
}

// ordered matches labels that belong on a horizontal axis: dates and times.
var ordered = regexp.MustCompile(`^(\d{4}-\d\d.*|\d\d?:\d\d.*|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue)$`)

func newFigure(section Section) (figure, error) {
	f := figure{Section: section, Table: newTable(summary.GroupAmountDigits(section.Result), section.File)}
	p := newPlot(section)
	if section.Error != "" || len(p.series) == 0 || !slices.Contains([]pipeline.Chart{pipeline.BarChart, pipeline.LineChart, pipeline.PieChart}, section.Chart) {
		return f, nil
	}
	first := section.Result.Columns[0]
	numbered := summary.IsAmount(first) || first.Numeric && strings.HasSuffix(strings.ToLower(first.Name), "year")
	whole := f.Table.Total == int64(len(p.labels))
	if section.Chart == pipeline.PieChart && whole && len(p.series) == 1 && p.series[0].divisible() {
		pie, err := p.pie()
		f.Panels = []panel{pie}
		return f, err
	}

	draw, drawn, by := plot.ranking, len(p.labels), ""
	switch {
	case section.Chart == pipeline.LineChart && drawn > 1:
		draw = plot.lines
	case drawn > 2 && numbered:
		draw, p = plot.columns, p.spaced()
	// The first label may stand for all that came earlier.
	case drawn > 2 && ordered.MatchString(p.labels[1]):
		draw = plot.columns
	default:
		// Horizontal bars have no axis, so the caption says what their labels are.
		drawn, by = min(drawn, maxShownRows), " by "+midSentence(p.axis)
		p.labels = p.labels[:drawn]
		for i := range p.series {
			p.series[i].values = p.series[i].values[:drawn]
		}
	}
	if int64(drawn) < f.Table.Total {
		f.Drawn = int64(drawn)
	}
	for _, part := range p.split() {
		chart, err := part.panel(draw)
		if err != nil {
			return f, err
		}
		if chart.Caption != "" {
			chart.Caption += by
		}
		f.Panels = append(f.Panels, chart)
	}
	return f, nil
}

// newPlot takes a series from each numeric column after the first that has a value.
// A unit with commas in it names one for each such column.
func newPlot(section Section) plot {
	var p plot
	result, units := section.Result, strings.Split(section.Unit, ",")
	for i, column := range result.Columns {
		s := series{name: formatHeading(column.Name), colour: len(p.series)}
		for _, row := range result.Rows {
			value, err := strconv.ParseFloat(row[i], 64)
			if err != nil || math.Abs(value) > 1e100 {
				value = math.NaN()
			}
			s.values, s.texts = append(s.values, value), append(s.texts, summary.EscapeControlCodes(row[i]))
		}
		if i == 0 {
			p.axis, p.labels = s.name, s.texts
			continue
		}
		s.unit = summary.EscapeControlCodes(strings.TrimSpace(units[min(i, len(units))-1]))
		if column.Numeric && slices.ContainsFunc(s.values, known) {
			p.series = append(p.series, s)
		}
	}
	for i, label := range p.labels {
		if label == "" {
			p.labels[i] = "(none)"
		}
	}
	return p
}

func known(value float64) bool { return !math.IsNaN(value) }

// extent is the range of values, widened to include zero.
func extent(all ...series) (low, high float64) {
	for _, s := range all {
		for _, value := range s.values {
			if known(value) {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	return low, high
}

// split gives each series a chart of its own if they cannot share a scale.
func (p plot) split() []plot {
	const dwarfed, few = 25, 4
	low, high := extent(p.series...)
	apart := slices.ContainsFunc(p.series, func(s series) bool {
		l, h := extent(s)
		return s.unit != p.series[0].unit || len(p.series) <= few && h > l && (h-l)*dwarfed < high-low
	})
	if !apart {
		return []plot{p}
	}
	var parts []plot
	for _, s := range p.series {
		parts = append(parts, plot{p.axis, p.labels, []series{s}})
	}
	return parts
}

func (p plot) panel(draw func(plot, int) (template.HTML, error)) (chart panel, err error) {
	chart.Caption = p.caption()
	if len(p.series) > 1 {
		for _, s := range p.series {
			chart.Legend = append(chart.Legend, key{Colour: colour(s.colour), Name: s.name})
		}
	}
	if chart.Wide, err = draw(p, wide); err != nil {
		return chart, err
	}
	chart.Narrow, err = draw(p, narrow)
	return chart, err
}

// midSentence takes the capital off a word, but not off an abbreviation.
func midSentence(name string) string {
	if len(name) > 1 && name[1] >= 'a' && name[1] <= 'z' {
		return strings.ToLower(name[:1]) + name[1:]
	}
	return name
}

// caption says what the values measure.
func (p plot) caption() string {
	name, unit := p.series[0].name, p.series[0].unit
	switch {
	case len(p.series) > 1:
		return formatHeading(unit)
	case strings.Contains(strings.ToLower(name), strings.ToLower(unit)):
		return name
	}
	return name + " (" + unit + ")"
}
