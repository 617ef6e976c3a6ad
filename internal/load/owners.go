package load

import (
	"context"
	"maps"
	"slices"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/history"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

const takeoverHint = "; pass another --schema, or --force to take it over"

// refuseTakeover fails a run that would replace the rows which another pipeline loaded, or mark them as removed.
func (p *tablePlanner) refuseTakeover() error {
	owner := p.state.Pipeline
	switch {
	case !p.diff.Table.Exists() || owner == "" || owner == p.job.Spec.Name || p.job.Force:
		return nil
	case p.rules.Replaces():
		return fault.NonRetryable("%s.%s was loaded by the pipeline %s, whose rows this one would replace"+takeoverHint, p.table.Schema, p.table.Name, owner)
	case p.table.IsComplete() || len(p.state.Definition.CompleteFor) > 0 || p.state.Definition.Mode != p.table.Mode:
		return fault.NonRetryable("%s.%s was loaded by the pipeline %s, and one of the two would remove the other's rows"+takeoverHint, p.table.Schema, p.table.Name, owner)
	}
	return nil
}

// refuseDerivedTakeover fails a run that would overwrite a relation which another pipeline derives. A relation belongs
// to the pipeline that last published a definition with its name, for as long as that pipeline defines it.
func refuseDerivedTakeover(ctx context.Context, step *store.Step) error {
	job := &step.Run.Job
	specs, err := step.ListPublishedSpecs(ctx)
	if err != nil || job.Force {
		return err
	}
	unowned := listDerivedRelations(&job.Spec)
	for _, spec := range specs {
		theirs := listDerivedRelations(&spec)
		for _, name := range slices.Sorted(maps.Keys(theirs)) {
			source, isDefined := unowned[name]
			if delete(unowned, name); !isDefined || spec.Name == job.Spec.Name || source != "" && source == theirs[name] {
				continue
			}
			if relation, err := table.Inspect(ctx, step.Tx, pg.Ident(job.Schema, name)); err != nil {
				return err
			} else if relation.Exists() {
				return fault.NonRetryable("%s.%s belongs to the pipeline %s, and this one would overwrite it"+takeoverHint, job.Schema, name, spec.Name)
			}
		}
	}
	return nil
}

// listDerivedRelations maps the names of a definition's relations, other than its loaded tables, to the loaded table
// that each goes with, or to "".
func listDerivedRelations(spec *pipeline.Spec) map[string]string {
	sources := map[string]string{}
	for _, t := range table.All(spec, "") {
		sources[t.Orphans], sources[t.RejectsView] = t.Name, t.Name
		if name, conflict := history.ChooseViewName(t, spec); t.KeepsHistory() && conflict == "" {
			sources[name] = t.Name
		}
	}
	for _, derived := range spec.Derived {
		sources[derived.Name] = ""
	}
	for _, baskets := range spec.Baskets {
		sources[baskets.Itemsets], sources[baskets.Rules] = "", ""
	}
	delete(sources, "")
	return sources
}
