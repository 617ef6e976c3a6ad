package report

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/go-analyze/charts"

	"github.com/waybill-etl/waybill/internal/report/summary"
)

// divisible says whether the values can be the slices of a whole.
func (s series) divisible() bool {
	low, high := extent(s)
	return low == 0 && high > 0
}

// slice is an exact amount, so that the legend's sum of small slices is exact too.
type slice struct {
	name, figure string
	amount       *big.Rat
}

// pie draws a ring. Its labels go in the legend, where they cannot collide.
func (p plot) pie() (panel, error) {
	var parts []slice
	for i, text := range p.series[0].texts {
		if amount, ok := new(big.Rat).SetString(text); ok && known(p.series[0].values[i]) {
			parts = append(parts, slice{p.labels[i], p.series[0].figure(i), amount})
		}
	}
	if most := len(palette); len(parts) > most {
		slices.SortStableFunc(parts, func(x, y slice) int { return y.amount.Cmp(x.amount) })
		rest := sum(parts[most-1:])
		decimals, _ := rest.FloatPrec()
		parts = append(parts[:most-1], slice{summary.FormatCount(len(parts)-most+1, "other"), summary.GroupDigits(rest.FloatString(decimals)), rest})
	}

	result, whole := panel{Caption: p.caption()}, sum(parts)
	var shares []float64
	var colours []int
	for i, part := range parts {
		share, _ := new(big.Rat).Quo(part.amount, whole).Float64()
		shares, colours = append(shares, share), append(colours, i)
		result.Legend = append(result.Legend, key{colour(i), part.name, part.figure, fmt.Sprintf("%.1f%%", 100*share)})
	}
	chart := charts.NewDoughnutChartOptionWithData(shares)
	chart.Theme, chart.Padding, chart.RadiusRing, chart.RadiusCenter = theme(colours...), charts.NewBoxEqual(1), "49%", "30%"
	for i := range chart.SeriesList {
		chart.SeriesList[i].Label.Show = new(false)
	}
	c := newCanvas(220, 220)
	drawErr := c.DoughnutChart(chart)
	svg, err := c.html()
	result.Pie = svg
	return result, cmp.Or(drawErr, err)
}

func sum(parts []slice) *big.Rat {
	total := new(big.Rat)
	for _, part := range parts {
		total.Add(total, part.amount)
	}
	return total
}
