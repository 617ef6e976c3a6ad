package table

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// Relations are a loaded table, its orphan table and its table of old versions, as they stand.
// Versions is zero unless the table exists and keeps its history.
type Relations struct{ Table, Orphans, Versions Relation }

// ListOIDs identifies the relations.
func (r Relations) ListOIDs() [3]uint32 { return [3]uint32{r.Table.OID, r.Orphans.OID, r.Versions.OID} }

// SchemaDiff is how the relations of a loaded table differ from its definition.
type SchemaDiff struct {
	Relations
	// Alterations are the statements that bring them to their shapes.
	Alterations []string
	// Unlinked are the references that have no foreign key yet.
	Unlinked []Reference
}

// ListReferences returns the table's references, each with its parent from spec.
func (t Table) ListReferences(spec *pipeline.Spec) (references []Reference) {
	for _, parent := range All(spec, t.Schema) {
		for _, reference := range t.References {
			if reference.Table == parent.Name {
				references = append(references, Reference{Reference: reference, Parent: parent})
			}
		}
	}
	return references
}

// Diff inspects the table's relations. before is the definition of its last publish, and lastStorage its Storage then.
func (t Table) Diff(ctx context.Context, tx pgx.Tx, references []Reference, before *pipeline.Table, lastStorage Storage) (diff SchemaDiff, err error) {
	inspect := func(name string, shape []Column) (Relation, error) {
		found, err := InspectOwn(ctx, tx, t.Schema, name)
		if err != nil || !found.Exists() {
			return found, err
		}
		if !found.Watched {
			return found, fault.NonRetryable("%s.%s is a derived table or view, so rows cannot be loaded into it; drop it or pass another --schema", t.Schema, name)
		}
		found.Rewritten = name == t.Name && found.RewrittenSince(lastStorage)
		alterations, err := t.Evolve(name, found, shape, before)
		diff.Alterations = append(diff.Alterations, alterations...)
		return found, err
	}
	if diff.Table, err = inspect(t.Name, t.Shape()); err != nil {
		return diff, err
	}
	if t.Orphans != "" {
		if diff.Orphans, err = inspect(t.Orphans, t.OrphanShape()); err != nil {
			return diff, err
		}
	}
	if t.StoresVersions() && diff.Table.Exists() {
		if diff.Versions, err = InspectOwn(ctx, tx, t.Schema, t.VersionsName()); err != nil {
			return diff, err
		}
		if diff.Versions.Exists() && before != nil {
			diff.Alterations = append(diff.Alterations, t.EvolveVersions(diff.Versions, before)...)
		}
	}
	// Either the table or its table of old versions has no primary key.
	if keyless := t.Ident(); !t.Keyed() || diff.Versions.Exists() {
		if t.Keyed() {
			keyless = t.VersionsIdent()
		}
		alterations, err := ListIdentityAlterations(ctx, tx, keyless)
		if diff.Alterations = append(diff.Alterations, alterations...); err != nil {
			return diff, err
		}
	}

	isLinked := func(r Reference) bool { return diff.Table.ForeignKeys[r.Constraint()] == r.Table }
	for name := range diff.Table.ForeignKeys {
		if !slices.ContainsFunc(references, func(r Reference) bool { return r.Constraint() == name && isLinked(r) }) {
			diff.Alterations = slices.Insert(diff.Alterations, 0, "ALTER TABLE "+t.Ident()+" DROP CONSTRAINT "+pg.Ident(name))
		}
	}
	diff.Unlinked = slices.DeleteFunc(slices.Clone(references), isLinked)
	return diff, t.refuseAbandonedOrphans(ctx, tx, before)
}

// refuseAbandonedOrphans fails if rows wait in an orphan table that the definition no longer names.
func (t Table) refuseAbandonedOrphans(ctx context.Context, tx pgx.Tx, before *pipeline.Table) error {
	if before == nil || before.Orphans == "" || before.Orphans == t.Orphans {
		return nil
	}
	orphans := pg.Ident(t.Schema, before.Orphans)
	found, err := Inspect(ctx, tx, orphans)
	if err != nil || !found.Exists() {
		return err
	}
	if hasRows, err := pg.QueryValue[bool](ctx, tx, "SELECT EXISTS (TABLE "+orphans+")"); !hasRows {
		return err
	}
	return fault.NonRetryable("rows of %s wait in %s.%s, which the definition no longer names; rename that table to match, or drop it", t.Name, t.Schema, before.Orphans)
}
