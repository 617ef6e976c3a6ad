package report

import (
	"html/template"

	"github.com/go-analyze/charts"
)

// The widths of the two drawings of a chart, in pixels.
const (
	wide   = 820
	narrow = 326
)

// palette alternates dark and light, so that neighbours differ in grey print too.
var palette = []string{"#2a5d9f", "#e08a2e", "#2f9c8c", "#b5485d", "#8267b8", "#7fb2e0", "#c4ad3b", "#98a2b0"}

func colour(i int) string { return palette[i%len(palette)] }

var (
	ink   = charts.FontStyle{FontSize: 10, FontColor: charts.ColorFromHex("#1c2633")}
	muted = charts.FontStyle{FontSize: 9.5, FontColor: charts.ColorFromHex("#5b6777")}
	rule  = charts.ColorFromHex("#e6e9ee")
	spine = charts.ColorFromHex("#aab2bd")
)

func theme(colours ...int) charts.ColorPalette {
	var series []charts.Color
	for _, i := range colours {
		series = append(series, charts.ColorFromHex(colour(i)))
	}
	return charts.MakeTheme(charts.ThemeOption{BackgroundColor: charts.ColorTransparent, SeriesColors: series})
}

// canvas is an SVG being drawn.
type canvas struct{ *charts.Painter }

func newCanvas(width, height int) canvas {
	return canvas{charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width, Height: height})}
}

// measure allows for the reader's font being a little wider than the library's.
func (c canvas) measure(text string, font charts.FontStyle) int {
	return c.MeasureText(text, 0, font).Width() * 106 / 100
}

// fit shortens text to a width in pixels.
func (c canvas) fit(text string, font charts.FontStyle, width int) string {
	for cells := width / 4; cells > 1 && c.measure(text, font) > width; cells-- {
		text = truncateText(text, cells)
	}
	return text
}

func (c canvas) line(x1, y1, x2, y2 int, colour charts.Color) {
	c.LineStroke([]charts.Point{{X: x1, Y: y1}, {X: x2, Y: y2}}, colour, 1)
}

// html trusts the SVG, since the library escapes all text that it draws. A test holds it to that.
func (c canvas) html() (template.HTML, error) {
	svg, err := c.Bytes()
	return template.HTML(svg), err
}
