// Package infer reads whole files and writes a first definition for them. Its steps are:
//
//  1. Read each file or sheet: find its encoding and header, and profile its columns.
//  2. Group those inputs into tables, and each table's inputs into senders.
//  3. Choose each table's types, key and mode, and the references between tables.
//  4. Write the patterns that select each table's files, the layouts, and a comment on each guess.
package infer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// Options are what a user may say about files that they do not say themselves.
type Options struct {
	Encoding  string
	DateOrder pipeline.DateOrder
	Decimal   pipeline.DecimalMark
	Timezone  string
}

// Definition returns a commented YAML definition that loads the files that paths name. A column gets a type only if
// each of its values reads as that type without loss or doubt. A file that cannot be read gets a comment, unless none can.
func Definition(ctx context.Context, paths []string, o Options) (string, error) {
	listing, err := listFiles(ctx, paths)
	if err != nil {
		return "", err
	}
	inputs, err := readInputs(ctx, listing.Objects, o)
	if err != nil {
		return "", err
	}
	tables := groupInputs(slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return in.failure != nil }))
	names := namespace{}
	for _, t := range tables {
		t.sheetName = t.findSheetName()
		t.name = names.claimTable(t.suggestName())
		if err := t.analyze(ctx, o); err != nil {
			return "", err
		}
	}
	if tables = slices.DeleteFunc(tables, func(t *table) bool { return !t.validate(o) }); len(tables) == 0 {
		return "", inputs[0].wrapError(inputs[0].failure)
	}
	if err := findReferences(ctx, tables); err != nil {
		return "", err
	}
	for _, t := range tables {
		t.renameReservedColumns()
		t.choosePatterns(inputs)
	}
	return formatDefinition(tables, names, describeFailures(inputs, listing), o)
}

var documentationName = regexp.MustCompile(`(?i)^(?:readme|licen[cs]e|notice|changelog)\.txt$`)

func listFiles(ctx context.Context, paths []string) (origin.Listing, error) {
	listing, err := registry.Origin{}.List(ctx, paths, nil)
	if err == nil {
		err = listing.CheckGlobs()
	}
	// A name without an extension is a delivery only if it has a date.
	listing.Objects = slices.DeleteFunc(listing.Objects, func(object origin.Object) bool {
		name := path.Base(object.Location())
		isOmitted := !object.Named && (source.LacksExtension(name) && pattern.FindDate(name).Text == "" || documentationName.MatchString(name))
		if isOmitted {
			listing.Unsupported = append(listing.Unsupported, object.Location())
		}
		return isOmitted
	})
	switch {
	case err != nil, len(listing.Objects) > 0:
		return listing, err
	case len(listing.Failures) > 0:
		return listing, fmt.Errorf("%s: %s", listing.Failures[0].Path, listing.Failures[0].Cause)
	case len(listing.Unsupported) > 0:
		return listing, fmt.Errorf("%s is of a kind that cannot be read; save it as CSV, .xlsx, Parquet or JSON", listing.Unsupported[0])
	}
	return listing, errors.New("there is no file to read; name a file such as CSV, .xlsx, Parquet or JSON, or a directory of them")
}

func describeFailures(inputs []*input, listing origin.Listing) (comments []string) {
	for _, failure := range listing.Failures {
		comments = append(comments, fmt.Sprintf("Not read: %s: %s", failure.Path, failure.Cause))
	}
	for _, in := range inputs {
		if in.isHeld {
			comments = append(comments, fmt.Sprintf("Not read, and a run will hold it: %s: %v", in.describe(), in.failure))
		} else if in.failure != nil {
			comments = append(comments, fmt.Sprintf("Not read: %s: %v", in.describe(), in.failure))
		}
	}
	for _, location := range listing.Unsupported {
		comments = append(comments, fmt.Sprintf("Not read: %s is not a data file of a supported kind", path.Base(location)))
	}
	return comments
}
