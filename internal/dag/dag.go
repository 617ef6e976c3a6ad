// Package dag lays a pipeline out as the steps that a run takes.
package dag

import (
	"slices"

	"github.com/waybill-etl/waybill/pipeline"
)

// Kind is the activity that takes a step.
type Kind string

// The kinds of step.
const (
	Extract     Kind = "Extract"
	Validate    Kind = "Validate"
	Reconcile   Kind = "Reconcile"
	Upsert      Kind = "Upsert"
	Archive     Kind = "Archive"
	Aggregate   Kind = "Aggregate"
	MineBaskets Kind = "MineBaskets"
	Export      Kind = "Export"
	Report      Kind = "Report"
)

// Node is one step. Subject is the table that it works on, if it has one.
type Node struct {
	Kind    Kind     `json:"kind"`
	Subject string   `json:"subject,omitempty"`
	Needs   []string `json:"needs,omitempty"`
}

// Name is unique within a graph, and is what Needs lists.
func (n Node) Name() string {
	if n.Subject == "" {
		return string(n.Kind)
	}
	return string(n.Kind) + " " + n.Subject
}

// Graph is a pipeline's steps, on either side of the publish.
type Graph struct {
	Load   []Node `json:"load"`
	Derive []Node `json:"derive"`
}

// Nodes lists every step.
func (g Graph) Nodes() []Node { return slices.Concat(g.Load, g.Derive) }

// AddArchive adds the step that moves the published files. The report, which is the last step, waits for it.
func (g *Graph) AddArchive() {
	archive := Node{Kind: Archive, Needs: []string{Node{Kind: Upsert}.Name()}}
	g.Derive[len(g.Derive)-1].need(archive)
	g.Derive = slices.Insert(g.Derive, 0, archive)
}

// Of lays out a built Spec.
func Of(spec *pipeline.Spec) Graph {
	return Graph{Load: loadSteps(spec), Derive: deriveSteps(spec)}
}

func loadSteps(spec *pipeline.Spec) []Node {
	extract, upsert := Node{Kind: Extract}, Node{Kind: Upsert}
	nodes := []Node{extract}
	for _, table := range spec.Tables {
		validate := Node{Kind: Validate, Subject: table.Name, Needs: []string{extract.Name()}}
		reconcile := Node{Kind: Reconcile, Subject: table.Name, Needs: []string{validate.Name()}}
		for _, reference := range table.References {
			reconcile.need(Node{Kind: Reconcile, Subject: reference.Table})
		}
		nodes = append(nodes, validate, reconcile)
		upsert.need(reconcile)
	}
	if len(spec.Tables) == 0 {
		upsert.need(extract)
	}
	return append(nodes, upsert)
}

func deriveSteps(spec *pipeline.Spec) []Node {
	maker := map[string]Node{}
	for _, derived := range spec.Derived {
		maker[derived.Name] = Node{Kind: Aggregate, Subject: derived.Name}
	}
	for _, baskets := range spec.Baskets {
		maker[baskets.Rules] = Node{Kind: MineBaskets, Subject: baskets.Rules}
		maker[baskets.Itemsets] = maker[baskets.Rules]
	}

	var nodes []Node
	add := func(table string, needs []string) {
		node := maker[table]
		for _, need := range needs {
			if needed, ok := maker[need]; ok {
				node.need(needed)
			}
		}
		if node.Needs == nil {
			node.need(Node{Kind: Upsert})
		}
		nodes = append(nodes, node)
	}
	for _, derived := range spec.Derived {
		add(derived.Name, derived.Needs)
	}
	for _, baskets := range spec.Baskets {
		add(baskets.Rules, baskets.Needs)
	}

	export := Node{Kind: Export}
	for _, node := range nodes {
		if !slices.ContainsFunc(nodes, func(other Node) bool { return slices.Contains(other.Needs, node.Name()) }) {
			export.need(node)
		}
	}
	if export.Needs == nil {
		export.need(Node{Kind: Upsert})
	}
	return append(nodes, export, Node{Kind: Report, Needs: []string{export.Name()}})
}

func (n *Node) need(other Node) {
	if !slices.Contains(n.Needs, other.Name()) {
		n.Needs = append(n.Needs, other.Name())
	}
}
