package console

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// PrintDAG draws steps from the top down, each connected to its dependencies.
func (p *Printer) PrintDAG(steps []ledger.Step) { p.printGraph(steps, "") }

func (p *Printer) printGraph(steps []ledger.Step, indent string) {
	nodes, laneCount := summary.LayOutGraph(steps)
	width := 0
	for _, node := range nodes {
		width = max(width, runewidth.StringWidth(EscapeText(node.Name)))
	}
	for row, node := range nodes {
		text := EscapeText(node.Name)
		if duration := summary.FormatDuration(node.Started, node.Finished); duration != "" {
			text = runewidth.FillRight(text, width) + gap + runewidth.FillLeft(duration, len("999 ms"))
		}
		p.printLine(indent + p.applyStyle(faint, drawGraphRow(nodes, row, laneCount)) + " " + text)
	}
}

// drawGraphRow returns one row of the graph. Each lane takes two cells.
func drawGraphRow(nodes []summary.Node, row, laneCount int) string {
	cells := []rune(strings.Repeat(" ", 2*laneCount))
	node := nodes[row]
	left, right := node.Lane, node.Lane
	for _, from := range node.From {
		left, right = min(left, nodes[from].Lane), max(right, nodes[from].Lane)
	}
	for i := 2 * left; i < 2*right; i++ {
		cells[i] = '─'
	}
	for from, above := range nodes[:row] {
		if above.Until < row {
			continue
		}
		junctions := []rune("││")
		switch {
		case !slices.Contains(node.From, from):
		case above.Lane == left:
			junctions = []rune("├╰")
		case above.Lane == right:
			junctions = []rune("┤╯")
		default:
			junctions = []rune("┼┴")
		}
		cells[2*above.Lane] = junctions[0]
		if above.Until == row {
			cells[2*above.Lane] = junctions[1]
		}
	}
	// A hollow dot marks a step without dependencies.
	cells[2*node.Lane] = '●'
	if len(node.From) == 0 {
		cells[2*node.Lane] = '○'
	}
	return string(cells)
}
