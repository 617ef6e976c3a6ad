package summary

import (
	"slices"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// Node is one row of a drawn DAG. As in a graph of commits, a step has a lane
// that runs down from its row to the last row that needs it.
type Node struct {
	ledger.Step
	Lane int
	// From are the rows of its dependencies, excluding transitive ones.
	From []int
	// Until is the row where its lane ends: its own, if nothing needs it.
	Until int
}

// LayOutGraph visits each step below its dependencies, and returns the number of lanes used.
func LayOutGraph(steps []ledger.Step) (nodes []Node, laneCount int) {
	nodes = sortTopologically(steps)
	ancestors := make([][]bool, len(nodes))
	for row := range nodes {
		node, above := &nodes[row], make([]bool, row)
		// Visit the nearest dependency first, since only it can imply an earlier one.
		slices.Sort(node.From)
		var direct []int
		for _, from := range slices.Backward(node.From) {
			if above[from] {
				continue
			}
			direct, above[from], nodes[from].Until = append(direct, from), true, row
			for i, isAncestor := range ancestors[from] {
				above[i] = above[i] || isAncestor
			}
		}
		node.From, node.Until, ancestors[row] = direct, row, above
	}

	var busyUntil []int
	for row := range nodes {
		lane := slices.Index(busyUntil, row)
		if lane < 0 {
			lane = slices.IndexFunc(busyUntil, func(until int) bool { return until < row })
		}
		if lane < 0 {
			lane, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		nodes[row].Lane, busyUntil[lane] = lane, nodes[row].Until
	}
	return nodes, len(busyUntil)
}

// sortTopologically searches depth-first from the final steps, so that a chain of steps is contiguous.
func sortTopologically(steps []ledger.Step) []Node {
	unvisited, needed := map[string]ledger.Step{}, map[string]bool{}
	for _, step := range steps {
		unvisited[step.Name] = step
		for _, need := range step.Needs {
			needed[need] = true
		}
	}
	var nodes []Node
	rows := map[string]int{}
	var visit func(name string)
	visit = func(name string) {
		step, ok := unvisited[name]
		if !ok {
			return
		}
		delete(unvisited, name)
		node := Node{Step: step}
		for _, need := range step.Needs {
			visit(need)
			if row, ok := rows[need]; ok {
				node.From = append(node.From, row)
			}
		}
		rows[name] = len(nodes)
		nodes = append(nodes, node)
	}
	for _, step := range steps {
		if !needed[step.Name] {
			visit(step.Name)
		}
	}
	return nodes
}
