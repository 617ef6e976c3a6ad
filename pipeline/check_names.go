package pipeline

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// longestName is where PostgreSQL would cut a name short, in bytes.
const longestName = 63

var (
	pipelineNamePattern = regexp.MustCompile(`^\w[\w-]*$`)
	systemColumns       = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
	// rejectsViewColumns stand beside the key columns in a rejects view.
	rejectsViewColumns = []string{"hash", "error_log", "created_at", "closed_at"}
)

func (c *checker) checkPipelineName() {
	switch name := c.spec.Name; {
	case !c.checkName("name", name):
	case !pipelineNamePattern.MatchString(name):
		c.add("name", "%q also names a schema and a folder, so it takes only letters, digits, _ and -", name)
	case name == "waybill" || name == "information_schema" || strings.HasPrefix(name, "pg_"):
		c.add("name", "the schema %q is reserved; give the pipeline another name", name)
	}
}

// checkName checks that PostgreSQL would keep a name as it is.
func (c *checker) checkName(at path, name string) bool {
	switch {
	case strings.TrimSpace(name) == "":
		c.add(at, "a name is missing")
	case len(name) > longestName:
		c.add(at, "%q has %d bytes, and PostgreSQL allows a name %d", name, len(name), longestName)
	case strings.ContainsFunc(name, unicode.IsControl):
		c.add(at, "%q has a control character", name)
	default:
		return true
	}
	return false
}

// namespace says, for each name that is taken, what took it.
type namespace map[string]string

func (c *checker) claim(names namespace, at path, name, owner string) {
	switch {
	case !c.checkName(at, name):
	case strings.HasPrefix(name, "_waybill"):
		c.add(at, "names that start with _waybill are reserved")
	case names[name] != "":
		c.add(at, "the name %q is taken by %s", name, names[name])
	default:
		names[name] = owner
	}
}

func (c *checker) checkRelationNames() {
	names := namespace{}
	for _, table := range c.spec.Tables {
		at := tablePath(table.Name)
		c.claim(names, at, table.Name, "a loaded table")
		if table.Orphans != "" {
			c.claim(names, at.to("orphans"), table.Orphans, "the orphans of "+table.Name)
		}
		if table.RejectsView != "" {
			c.claim(names, at.to("rejects_view"), table.RejectsView, "the rejects view of "+table.Name)
		}
		if table.History.Name != "" {
			c.claim(names, at.to("history", "name"), table.History.Name, "the history of "+table.Name)
		}
	}
	for _, derived := range c.spec.Derived {
		c.claim(names, path("derived").to(derived.Name), derived.Name, "a derived table")
	}
	for i, baskets := range c.spec.Baskets {
		c.claim(names, path("baskets").index(i).to("itemsets"), baskets.Itemsets, "a table of itemsets")
		c.claim(names, path("baskets").index(i).to("rules"), baskets.Rules, "a table of rules")
	}
}

func (c *checker) checkColumnNames(t *Table) {
	at := tablePath(t.Name)
	names := namespace{FileColumn: "Waybill's record of the file", LineColumn: "Waybill's record of the line"}
	for _, name := range systemColumns {
		names[name] = "PostgreSQL"
	}
	if len(t.References) > 0 {
		for _, name := range []string{ReasonColumn, FirstSeenColumn, RawColumn} {
			names[name] = "a column of " + t.Orphans
		}
	}
	keep := t.Bookkeeping
	for _, own := range [][2]string{{"hash", keep.Hash}, {"updated_at", keep.UpdatedAt}, {"removed_at", keep.RemovedAt}} {
		if key, name := own[0], own[1]; name != "" {
			c.claim(names, at.to("bookkeeping", key), name, "bookkeeping."+key)
		}
	}
	for _, column := range t.Columns {
		c.claim(names, at.to("columns", column.Name), column.Name, "another column")
	}
	for i, name := range t.Key {
		if t.RejectsView != "" && slices.Contains(rejectsViewColumns, name) {
			c.add(at.to("key").index(i), "the name %q is taken by a column of %s", name, t.RejectsView)
		}
	}
}

// checkLabels checks names that never reach PostgreSQL.
func (c *checker) checkLabels(at path, labels []string) {
	for i, label := range labels {
		if strings.TrimSpace(label) == "" {
			c.add(at, "entry %d has no name", i+1)
		} else if slices.Contains(labels[:i], label) {
			c.add(at.to(label), "%q is there twice", label)
		}
	}
}

func safeFileName(name string) bool {
	return len(name) <= 200 && !strings.HasPrefix(name, ".") &&
		!strings.ContainsAny(name, `/\:*?"<>|`) && !strings.ContainsFunc(name, unicode.IsControl)
}
