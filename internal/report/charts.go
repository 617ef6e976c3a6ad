package report

import (
	"html/template"
	"math"
	"slices"
	"strconv"

	"github.com/go-analyze/charts"

	"github.com/waybill-etl/waybill/internal/report/summary"
)

func (p plot) lines(width int) (template.HTML, error) {
	f := newFrame(p, width, false)
	values, colours := p.data()
	chart := charts.NewLineChartOptionWithData(values)
	chart.Theme, chart.Padding, chart.YAxis = colours, f.padding, f.valueAxis()
	chart.XAxis = charts.XAxisOption{Show: new(false), BoundaryGap: new(false), Labels: p.blanks()}
	chart.FillArea, chart.FillOpacity = new(len(values) == 1 && f.low == 0), 28
	chart.LineStrokeWidth, chart.Symbol = 2, charts.Symbol{Shape: charts.SymbolDot, Size: 2.5}
	if width/len(p.labels) < 12 {
		chart.LineStrokeWidth, chart.Symbol = 1.25, charts.Symbol{Shape: charts.SymbolNone}
	}
	if err := f.LineChart(chart); err != nil {
		return "", err
	}
	return f.html()
}

func (p plot) columns(width int) (template.HTML, error) {
	// The library keeps whole pixels between bars, which leaves none for narrow ones.
	const thinnest = 10
	if width/len(p.labels)/len(p.series) < thinnest {
		return p.needles(width)
	}
	f := newFrame(p, width, true)
	values, colours := p.data()
	chart := charts.NewBarChartOptionWithData(values)
	chart.Theme, chart.Padding, chart.ValueAxis = colours, f.padding, f.valueAxis()
	chart.CategoryAxis = charts.CategoryAxisOption{Show: new(false), Labels: p.blanks()}
	chart.BarSize, chart.BarMargin = min(0.72, 0.1*float64(len(p.labels))), new(0.02)
	if err := f.BarChart(chart); err != nil {
		return "", err
	}
	return f.html()
}

// needles draws columns as strokes, so that any number of them fit.
func (p plot) needles(width int) (template.HTML, error) {
	f := newFrame(p, width, true)
	area := f.Child(charts.PainterPaddingOption(f.padding))
	y := func(value float64) int { return int(float64(area.Height()) * (f.high - value) / (f.high - f.low)) }
	pitch := float64(area.Width()) / float64(len(p.labels)*len(p.series))
	for n, s := range p.series {
		for i, value := range s.values {
			if known(value) && value != 0 {
				x := int(pitch * (float64(i*len(p.series)+n) + 0.5))
				area.LineStroke([]charts.Point{{X: x, Y: y(0)}, {X: x, Y: y(value)}}, charts.ColorFromHex(colour(s.colour)), max(pitch*0.7, 1))
			}
		}
	}
	return f.html()
}

// blanks spares the library from measuring labels that it will not draw.
func (p plot) blanks() []string { return make([]string, len(p.labels)) }

// data gives the series as the library takes them.
func (p plot) data() ([][]float64, charts.ColorPalette) {
	var all [][]float64
	var colours []int
	for _, s := range p.series {
		values := slices.Clone(s.values)
		for i, value := range values {
			if !known(value) {
				values[i] = charts.GetNullValue()
			}
		}
		all, colours = append(all, values), append(colours, s.colour)
	}
	return all, theme(colours...)
}

// spaced leaves a gap for each number that ascending labels skip, so that the axis is a true scale.
func (p plot) spaced() plot {
	const mostSlots = 2000
	numbers, step := make([]int, len(p.labels)), 0
	for i, label := range p.labels {
		n, err := strconv.ParseInt(label, 10, 32)
		if numbers[i] = int(n); err != nil || i > 0 && numbers[i] <= numbers[i-1] {
			return p
		}
		for rest := numbers[i] - numbers[0]; rest != 0; {
			step, rest = rest, step%rest
		}
	}
	slots := (numbers[len(numbers)-1]-numbers[0])/step + 1
	if slots > mostSlots {
		return p
	}
	spaced := plot{axis: p.axis}
	for slot := range slots {
		spaced.labels = append(spaced.labels, strconv.Itoa(numbers[0]+slot*step))
	}
	for _, s := range p.series {
		values := slices.Repeat([]float64{math.NaN()}, slots)
		for i, n := range numbers {
			values[(n-numbers[0])/step] = s.values[i]
		}
		spaced.series = append(spaced.series, series{name: s.name, unit: s.unit, colour: s.colour, values: values})
	}
	return spaced
}

// ranking draws horizontal bars with their figures. A label stands beside its
// bars, or above them where that would cut it short.
func (p plot) ranking(width int) (template.HTML, error) {
	const bar, space, line = 16, 8, 18
	ruler, left, figures := newCanvas(width, 1), 0, 0
	for i, label := range p.labels {
		left = max(left, ruler.measure(label, ink)+space)
		for _, s := range p.series {
			figures = max(figures, ruler.measure(s.figure(i), muted)+space)
		}
	}
	room, above := left, 0
	if left > width*2/5 {
		left, room, above = 0, width, line
	}
	pitch := above + len(p.series)*(bar+1) + space
	c := newCanvas(width, pitch*len(p.labels))
	low, high := extent(p.series...)
	x := func(value float64) int {
		return left + int(float64(width-left-figures)*(value-low)/max(high-low, math.SmallestNonzeroFloat64))
	}
	for i, label := range p.labels {
		c.Text(c.fit(label, ink, room), 0, i*pitch+13, 0, ink)
		for n, s := range p.series {
			top, end := i*pitch+above+n*(bar+1), x(0)
			if value := s.values[i]; known(value) {
				end = max(x(value), x(0)+1)
				c.FilledRect(min(x(value), x(0)), top, end, top+bar, charts.ColorFromHex(colour(s.colour)), charts.ColorTransparent, 0)
			}
			c.Text(s.figure(i), end+space-2, top+13, 0, muted)
		}
	}
	return c.html()
}

// figure is a value as the query gave it, made easier to read.
func (s series) figure(i int) string {
	if s.texts[i] == "" {
		return "no value"
	}
	return truncateText(summary.GroupDigits(s.texts[i]), maxUnwrappedWidth)
}
