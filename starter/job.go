package starter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// jobFlags are the flags that turn a pipeline into a job.
type jobFlags struct {
	schema, outputDirectory string
	set, archive            []string
	dryRun, full, force     bool
	readingFlags
}

type readingFlags struct{ encoding, dateOrder, decimal string }

func (f *jobFlags) addSchemaFlag(command *cobra.Command) {
	command.Flags().StringVar(&f.schema, "schema", "", "the PostgreSQL schema `NAME` of the tables (default the pipeline's name)")
}

func (f *jobFlags) addSetFlag(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.set, "set", nil, "set a parameter, as `KEY=VALUE`; 'waybill show' lists them")
}

func (f *jobFlags) addJobFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	f.addSchemaFlag(command)
	flags.StringVar(&f.outputDirectory, "out", "", "the directory or s3:// URL `DIR` for exports and the report (default "+store.DefaultOutputDirectory+"/SCHEMA)")
	flags.StringArrayVar(&f.archive, "archive", nil, "move each file to the directory `DESTINATION` in its origin once it is loaded; repeat it for each origin")
	f.addSetFlag(command)
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&f.full, "full", false, "recompute the tables from their deliveries, which overwrites hand edits")
	flags.BoolVar(&f.force, "force", false, "lift the limits on rejected and removed rows and on lost columns, and let a table without a mode drop the rows of missing files")
	f.addReadingFlags(command)
}

func (f *readingFlags) addReadingFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.encoding, "encoding", "", "the encoding `NAME` of text files without a byte order mark, such as windows-1252 (default utf-8)")
	flags.StringVar(&f.dateOrder, "date-order", "", "read 01/02/2024 as `dmy|mdy`")
	flags.StringVar(&f.decimal, "decimal", "", "the decimal mark, `dot|comma`")
}

func (f *readingFlags) parseReading() (store.Reading, error) {
	r := store.Reading{Encoding: f.encoding, DateOrder: pipeline.DateOrder(f.dateOrder), Decimal: pipeline.DecimalMark(f.decimal)}
	if err := text.CheckEncoding(r.Encoding); err != nil {
		return r, newUsageError("--encoding: %v", err)
	}
	if !slices.Contains([]pipeline.DateOrder{"", pipeline.DayFirst, pipeline.MonthFirst}, r.DateOrder) {
		return r, newUsageError("--date-order must be dmy or mdy, not %q", r.DateOrder)
	}
	if !slices.Contains([]pipeline.DecimalMark{"", pipeline.Dot, pipeline.Comma}, r.Decimal) {
		return r, newUsageError("--decimal must be dot or comma, not %q", r.Decimal)
	}
	return r, nil
}

var reservedSchemaPattern = regexp.MustCompile(`^(waybill|information_schema|pg_.*)$`)

// buildJob validates all arguments and flags, before any server is started.
func (a *app) buildJob(name string, paths []string, f *jobFlags) (job store.Job, err error) {
	job = store.Job{DryRun: f.dryRun, Full: f.full, Force: f.force, Sources: map[string]string{}}
	if job.Spec, job.File, err = a.loadDefinition(name); err != nil {
		return job, err
	}
	if job.Reading, err = f.parseReading(); err != nil {
		return job, err
	}
	if job.Values, err = f.parseValues(&job.Spec); err != nil {
		return job, exitError{exitUsage, err}
	}
	job.Schema = cmp.Or(f.schema, job.Spec.Name)
	if reservedSchemaPattern.MatchString(job.Schema) || len(job.Schema) > pg.MaxIdentifierBytes {
		return job, newUsageError("the schema name %q is reserved or longer than %d bytes; pass another --schema", job.Schema, pg.MaxIdentifierBytes)
	}
	for _, table := range job.Spec.Tables {
		if table.Postgres != nil && os.Getenv(table.Postgres.URLFrom) != "" {
			job.Sources[table.Postgres.URLFrom] = pg.Fingerprint(os.Getenv(table.Postgres.URLFrom))
		}
	}
	if job.Paths, err = a.resolvePaths(paths); err != nil {
		return job, err
	}
	if err := a.resolveArchive(&job, f.archive); err != nil {
		return job, err
	}
	job.Out, err = a.resolveOutput(cmp.Or(f.outputDirectory, filepath.Join(store.DefaultOutputDirectory, encodeDirectoryName(job.Schema))))
	return job, err
}

// encodeDirectoryName maps each schema name to a distinct single path element, by percent-encoding
// slashes, percent signs and a leading dot.
func encodeDirectoryName(schema string) string {
	name := strings.NewReplacer("%", "%25", "/", "%2F").Replace(schema)
	if suffix, hasDot := strings.CutPrefix(name, "."); hasDot {
		return "%2E" + suffix
	}
	return name
}

func (f *jobFlags) parseValues(spec *pipeline.Spec) (pipeline.Values, error) {
	set := map[string]string{}
	for _, setting := range f.set {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--set takes KEY=VALUE, not %q", setting)
		}
		set[key] = value
	}
	return spec.Values(set)
}

// requirePaths rejects a job that reads files but has no paths.
func requirePaths(job store.Job) error {
	if len(job.Paths) == 0 && slices.ContainsFunc(job.Spec.Tables, func(t pipeline.Table) bool { return t.Postgres == nil }) {
		return newUsageError("%s reads files, so give it a file, directory or glob", job.Spec.Name)
	}
	return nil
}
