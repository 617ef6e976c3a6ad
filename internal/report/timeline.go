package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// The measures of the drawn DAG, in pixels. The style sheet has the row's height too.
const (
	rowHeight  = 28
	laneWidth  = 14
	graphWidth = 96
	graphEdge  = 6
)

// timeline is the DAG, with one row for each step and a bar for when it ran.
type timeline struct {
	Width, Height int
	// Edges is an SVG path.
	Edges string
	Steps []step
}

type step struct {
	Activity, Subject, Duration string
	X, Y                        int
	// Start and Length are percentages of the time that all steps took.
	Start, Length float64
}

// Hollow says whether any step has no time.
func (t timeline) Hollow() bool {
	return slices.ContainsFunc(t.Steps, func(s step) bool { return s.Duration == "" })
}

func newTimeline(run ledger.Run) timeline {
	nodes, lanes := summary.LayOutGraph(run.Steps)
	if len(nodes) == 0 {
		return timeline{}
	}
	var moments []time.Time
	for _, node := range nodes {
		moments = append(moments, node.Started, node.Finished)
	}
	moments = slices.DeleteFunc(moments, time.Time.IsZero)
	slices.SortFunc(moments, time.Time.Compare)
	percent := func(from, to time.Time) float64 {
		return float64(1000*to.Sub(from)/max(moments[len(moments)-1].Sub(moments[0]), 1)) / 10
	}

	lane := max(min(laneWidth, graphWidth/lanes), 2)
	t := timeline{Width: (lanes-1)*lane + 2*graphEdge, Height: len(nodes) * rowHeight}
	var edges strings.Builder
	for row, node := range nodes {
		s := step{Duration: summary.FormatDuration(node.Started, node.Finished), X: graphEdge + node.Lane*lane, Y: row*rowHeight + rowHeight/2}
		s.Activity, s.Subject, _ = strings.Cut(node.Name, " ")
		if s.Duration != "" {
			s.Start, s.Length = percent(moments[0], node.Started), percent(node.Started, node.Finished)
		}
		for _, from := range node.From {
			need := t.Steps[from]
			turn := max(min(s.X-need.X, laneWidth), -laneWidth)
			fmt.Fprintf(&edges, "M%d %dV%dq0 %d %d %dH%d", need.X, need.Y, s.Y-laneWidth, laneWidth, turn, laneWidth, s.X)
		}
		t.Steps = append(t.Steps, s)
	}
	t.Edges = edges.String()
	return t
}
