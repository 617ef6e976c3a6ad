package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/suggest"
	"github.com/waybill-etl/waybill/pipeline"
)

// loadDefinition returns the built-in pipeline of that name, or the one in that YAML file and the file's full path.
func (a *app) loadDefinition(name string) (spec pipeline.Spec, file string, err error) {
	var names []string
	for _, builtin := range a.Pipelines {
		if builtin.Name == name {
			if spec, err = pipeline.Build(builtin); err != nil {
				err = exitError{exitUsage, err}
			}
			return spec, "", err
		}
		names = append(names, builtin.Name)
	}
	if !isYAML(name) {
		return spec, "", newUsageError("%q is not a pipeline; give one of %s%s", name, strings.Join(append(names, "FILE.yaml"), ", "), suggest.FormatHint(name, names))
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return spec, "", newUsageError("cannot read %s: %v", name, errors.Unwrap(err))
	}
	if spec, err = pipeline.Parse(name, text, a.Pipelines); err != nil {
		return spec, "", exitError{exitUsage, err}
	}
	file, err = filepath.Abs(name)
	return spec, file, err
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// getLoadedJob returns the job that last loaded a pipeline's schema, for commands that
// inspect or amend its tables. If name is a YAML file, the definition comes from that file.
func (a *app) getLoadedJob(ctx context.Context, name string, flags *jobFlags) (store.Job, error) {
	reading, err := flags.parseReading()
	if err != nil {
		return store.Job{}, err
	}
	var fileSpec *pipeline.Spec
	if isYAML(name) {
		spec, _, err := a.loadDefinition(name)
		if err != nil {
			return store.Job{}, err
		}
		fileSpec, name = &spec, spec.Name
	}
	if err := a.openStore(ctx); err != nil {
		return store.Job{}, err
	}
	schema := cmp.Or(flags.schema, name)
	job, found, err := a.store.BuildLoadedJob(ctx, schema, name, fileSpec)
	if !found {
		return job, cmp.Or(err, fmt.Errorf("nothing has been loaded into the schema %s; if it was another, pass --schema", schema))
	}
	job.Reading, job.DryRun = reading, flags.dryRun
	return job, err
}
