package row

import (
	"regexp"
	"slices"

	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/pipeline"
)

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

// splitTemplate returns the columns that a template names, and the texts around
// them, of which there is one more.
func splitTemplate(template string) (columns, texts []string) {
	for _, found := range placeholder.FindAllStringSubmatch(template, -1) {
		columns = append(columns, found[1])
	}
	return columns, placeholder.Split(template, -1)
}

// requiredColumns names the columns that must not be blank: by their rules, as
// part of the key or of complete_for, or as part of such a column's template.
func requiredColumns(t *pipeline.Table) map[string]bool {
	required := map[string]bool{}
	for _, column := range t.Written() {
		if rule.Required(column.Validate) || slices.Contains(t.Key, column.Name) || slices.Contains(t.CompleteFor, column.Name) {
			parts, _ := splitTemplate(column.Template)
			for _, name := range append(parts, column.Name) {
				required[name] = true
			}
		}
	}
	return required
}
