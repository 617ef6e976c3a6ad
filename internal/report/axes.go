package report

import (
	"math"
	"strconv"

	"github.com/go-analyze/charts"
)

// frame is a canvas with axes. They are drawn here because the library's own
// neither keep to round values nor put thinned labels under their points.
type frame struct {
	canvas
	// padding is the space around the plotted area.
	padding   charts.Box
	low, high float64
}

// newFrame draws the axes for p. With slots, each label has a share of the
// width, as a column does; without, the first and last are at the edges.
func newFrame(p plot, width int, slots bool) frame {
	height := 220 + width/16
	ticks := roundTicks(extent(p.series...))
	f := frame{newCanvas(width, height), charts.NewBox(0, 10, 6, 46), ticks[0], ticks[len(ticks)-1]}
	for _, tick := range ticks {
		f.padding.Left = max(f.padding.Left, f.measure(compact(tick), muted)+8)
	}
	left, right, bottom := f.padding.Left, width-f.padding.Right, height-f.padding.Bottom
	for _, tick := range ticks {
		y := bottom - int(float64(bottom-f.padding.Top)*(tick-f.low)/(f.high-f.low))
		shade := rule
		if tick == 0 {
			shade = spine
		}
		f.line(left, y, right, y, shade)
		f.Text(compact(tick), left-8-f.measure(compact(tick), muted), y+4, 0, muted)
	}

	pitch, offset := float64(right-left)/float64(len(p.labels)), 0.5
	if !slots {
		pitch, offset = float64(right-left)/float64(len(p.labels)-1), 0
	}
	free := 0
	for _, m := range f.marks(p.labels, pitch) {
		x, size := left+int(pitch*(float64(m.at)+offset)), f.measure(m.text, muted)
		if start := max(min(x-size/2, width-size), 0); start >= free {
			f.line(x, bottom, x, bottom+4, spine)
			f.Text(m.text, start, bottom+19, 0, muted)
			free = start + size + labelSpace
		}
	}
	title := f.fit(p.axis, muted, right-left)
	f.Text(title, (left+right-f.measure(title, muted))/2, height-6, 0, muted)
	return f
}

// roundTicks covers a range that includes zero with a few round values.
func roundTicks(low, high float64) []float64 {
	if high-low < 1e-100 {
		high = 1
	}
	step := roundUp((high - low) / 5)
	var ticks []float64
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on.
func roundUp(x float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(x))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}

// compact writes a round value briefly, as in 250k.
func compact(value float64) string {
	suffix := ""
	for _, next := range []string{"k", "M", "bn", "tn"} {
		if math.Abs(value) >= 1000 {
			value, suffix = value/1000, next
		}
	}
	return strconv.FormatFloat(value, 'g', 6, 64) + suffix
}

// valueAxis makes the library plot to the frame's scale, and draw no axis itself.
func (f frame) valueAxis() []charts.ValueAxisOption {
	return []charts.ValueAxisOption{{Show: new(false), Min: &f.low, Max: &f.high}}
}
