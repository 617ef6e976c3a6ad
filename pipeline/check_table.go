package pipeline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/suggest"
)

var (
	modes          = []Mode{Upsert, Append, Replace}
	urlFromPattern = regexp.MustCompile(`^WAYBILL_\w+$`)
)

func (c *checker) checkTable(t *Table) {
	at := tablePath(t.Name)
	c.checkPatterns(t)
	c.checkColumnNames(t)
	types := map[string]string{}
	for _, column := range t.Written() {
		types[column.Name] = string(column.Type)
	}
	for _, column := range t.Columns {
		c.checkColumn(t, column, types)
	}
	c.checkMode(t)
	c.checkDeliveryRules(t)
	c.checkHistory(t)
	c.checkPostgresSource(t)
	c.checkLabels(at.to("layouts"), each(t.Layouts, func(l Layout) string { return l.Name }))
	for _, layout := range t.Layouts {
		c.checkLayout(t, layout)
	}
	for _, skip := range t.Skip {
		c.checkInput(t, at.to("skip", skip.Column), skip.Column)
	}
	c.checkReferences(t)
	c.checkLimit(at.to("limits", "rejected"), t.Limits.Rejected)
	c.checkLimit(at.to("limits", "removed"), t.Limits.Removed)
}

func (c *checker) checkMode(t *Table) {
	at := tablePath(t.Name)
	if t.Mode != "" {
		oneOf(c, at.to("mode"), "mode", t.Mode, modes)
	}
	c.checkKeyColumns(t, at.to("key"), t.Key)
	if _, isColumn := t.Column(CompleteForAll); isColumn || !slices.Equal(t.CompleteFor, []string{CompleteForAll}) {
		c.checkKeyColumns(t, at.to("complete_for"), t.CompleteFor)
	}
	if t.Mode == Upsert && len(t.Key) == 0 {
		c.add(at.to("mode"), "upsert needs a key")
	}
	if t.Mode == Append && len(t.Key) > 0 {
		c.add(at.to("mode"), "append keeps every row, so it takes no key; remove the key, or use the mode upsert")
	}
	if t.Mode != Upsert && len(t.CompleteFor) > 0 {
		c.add(at.to("complete_for"), "needs a key and the mode upsert")
	}
	if len(t.Key) == 0 && t.Bookkeeping.Hash+t.Bookkeeping.UpdatedAt != "" {
		c.add(at.to("bookkeeping"), "only a table with a key has these columns")
	}
	if len(t.CompleteFor) == 0 && t.Bookkeeping.RemovedAt != "" {
		c.add(at.to("bookkeeping", "removed_at"), "only a table with complete_for has this column")
	}
}

func (c *checker) checkPostgresSource(t *Table) {
	at := tablePath(t.Name)
	if t.Postgres == nil {
		return
	}
	name, isParam := strings.CutPrefix(t.Postgres.Table, "@")
	if _, declared := c.spec.param(name); isParam && !declared {
		c.add(at.to("postgres", "table"), "there is no parameter %q%s", name, suggest.FormatHint(name, c.spec.paramNames()))
	} else if name == "" {
		c.add(at.to("postgres", "table"), "is missing")
	}
	if from := t.Postgres.URLFrom; from != "" && !urlFromPattern.MatchString(from) {
		// The value stays out of the message: it may be a URL with a password.
		c.add(at.to("postgres", "url_from"), "must name an environment variable that starts with WAYBILL_")
	}
}

func (c *checker) checkReferences(t *Table) {
	at := tablePath(t.Name)
	if len(t.References) == 0 && t.Orphans != "" {
		c.add(at.to("orphans"), "only a table with references has orphans")
	}
	if len(t.References) > 0 && len(t.Key) == 0 {
		c.add(at.to("references"), "a table with references needs a key, by which its orphans are held")
	}
	for _, reference := range t.References {
		at := at.to("references", strings.Join(reference.Columns, ","))
		c.checkKeyColumns(t, at.to("columns"), reference.Columns)
		switch parent, found := c.spec.Table(reference.Table); {
		case !found:
			names := each(c.spec.Tables, func(t Table) string { return t.Name })
			c.add(at.to("table"), "there is no table %q%s", reference.Table, suggest.FormatHint(reference.Table, names))
		case parent == t:
			c.add(at.to("table"), "a table cannot refer to itself")
		case parent.Mode != Upsert:
			c.add(at.to("table"), "%s needs a key and the mode upsert, so that no run deletes a parent", parent.Name)
		case len(parent.Key) != len(reference.Columns):
			c.add(at, "needs one column for each in the key of %s (%s)", parent.Name, strings.Join(parent.Key, ", "))
		default:
			for i, name := range reference.Columns {
				own, _ := t.Column(name)
				if key, _ := parent.Column(parent.Key[i]); own.Type != key.Type && own.Type != "" && key.Type != "" {
					c.add(at, "%s is %s, but %s.%s is %s", name, own.Type, parent.Name, key.Name, key.Type)
				}
			}
		}
	}
}

func (c *checker) checkLimit(at path, limit Limit) {
	if limit.Percent < 0 || limit.Percent > 100 {
		c.add(at.to("percent"), "must be from 0 to 100")
	}
	if limit.Rows < 0 {
		c.add(at.to("rows"), "cannot be negative")
	}
}
