package pipeline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/internal/suggest"
)

// checker collects the problems of a Spec whose defaults are filled in.
type checker struct {
	Problems
	spec *Spec
}

var (
	charts           = []Chart{TableChart, BarChart, LineChart, PieChart}
	paramNamePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (c *checker) checkSpec() {
	s := c.spec
	if s.Version != Version {
		c.add("version", "this release of Waybill reads version %d, not %d", Version, s.Version)
	}
	c.checkPipelineName()
	if len(s.Tables)+len(s.Derived)+len(s.Baskets)+len(s.Exports)+len(s.Report) == 0 {
		c.add("", "the pipeline does nothing; give it tables, derived tables or baskets")
	}
	s.checkThresholds(c.checkParams(), &c.Problems)
	c.checkRelationNames()
	c.checkRetention()
	for i := range s.Tables {
		c.checkTable(&s.Tables[i])
	}
	s.eachQuery(func(at path, sql *string) { c.checkQuery(at, *sql) })
	c.checkLabels("checks", each(s.Checks, func(check Check) string { return check.Name }))
	for _, derived := range s.Derived {
		at := path("derived").to(derived.Name)
		if derived.View {
			c.refuseParams(at.to("sql"), derived.SQL, "a view")
		}
		if derived.AdditiveOver != "" {
			c.checkAdditive(at.to("additive_over"), derived)
		}
		if derived.OrderBy != "" {
			c.checkFragment(at.to("order_by"), derived.OrderBy, "order_by")
		}
	}
	c.checkReport(c.checkFiles())
}

// checkParams returns the defaults that are valid.
func (c *checker) checkParams() Values {
	c.checkLabels("params", c.spec.paramNames())
	defaults := Values{}
	for _, param := range c.spec.Params {
		at := path("params").to(param.Name)
		if !paramNamePattern.MatchString(param.Name) {
			c.add(at, "a parameter's name takes letters, digits and _, and does not start with a digit")
		}
		if !oneOf(c, at.to("type"), "parameter type", param.Type, paramTypes) {
			continue
		}
		if err := rule.Probe(param.Validate, string(param.Type), nil); err != nil {
			c.add(at.to("validate"), "%v", err)
		} else if value, err := param.read(param.Default); err != nil {
			c.add(at.to("default"), "%v", err)
		} else {
			defaults[param.Name] = value
		}
	}
	return defaults
}

// checkFiles returns the names of all files that a run exports.
func (c *checker) checkFiles() []string {
	var files []string
	claim := func(at path, file string) {
		switch {
		case !safeFileName(file):
			c.add(at, `%q cannot name an exported file: leave out / \ : * ? " < > | and a leading dot`, file)
		case slices.ContainsFunc(files, func(other string) bool { return strings.EqualFold(other, file) }):
			c.add(at, "%q is exported twice (upper and lower case count as the same)", file)
		}
		files = append(files, file)
	}
	for _, export := range c.spec.Exports {
		at := path("exports").to(export.File)
		if !strings.HasSuffix(export.File, ".csv") && !strings.HasSuffix(export.File, ".parquet") {
			c.add(at, "the file's name must end in .csv or .parquet")
		}
		claim(at, export.File)
	}
	for _, step := range c.spec.steps() {
		for _, table := range step.tables {
			if file := table + ".csv"; step.exported && table != "" && !slices.Contains(files, file) {
				claim(step.at, file)
			}
		}
	}
	return files
}

func (c *checker) checkReport(files []string) {
	c.checkLabels("report", each(c.spec.Report, func(section Section) string { return section.Title }))
	for _, section := range c.spec.Report {
		at := path("report").to(section.Title)
		oneOf(c, at.to("chart"), "chart", section.Chart, charts)
		if section.File != "" && !slices.Contains(files, section.File) {
			c.add(at.to("file"), "the pipeline exports no %q%s", section.File, suggest.FormatHint(section.File, files))
		}
	}
}

// oneOf checks that a setting is one of a few words.
func oneOf[Word ~string](c *checker, at path, what string, word Word, known []Word) bool {
	switch {
	case slices.Contains(known, word):
		return true
	case word == "":
		c.add(at, "is missing%s", suggest.FormatChoices(word, known))
	default:
		c.add(at, "%q is not a %s%s", word, what, suggest.FormatChoices(word, known))
	}
	return false
}
