package remote

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
)

// List returns the files that location names, in no order: a file, all below a directory, or the matches of a glob.
// It follows the rules for local paths, except that it does not list the members of zip archives.
func List(ctx context.Context, storage Storage, location string, excludedDirectories []string) ([]origin.Object, error) {
	isGlob := origin.IsGlob(location)
	if !strings.HasSuffix(location, "/") && origin.ParseAddress(location).Path != "" {
		object, err := Stat(ctx, storage, location)
		if err == nil {
			object.Named, object.Root = true, origin.GetDirectory(location)
			return []origin.Object{object}, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	s := search{root: strings.TrimSuffix(origin.GetBase(location), "/")}
	if isGlob {
		if s.glob = strings.Trim(location[len(s.root):], "/"); !doublestar.ValidatePattern(s.glob) {
			return nil, &Error{Cause: "it is not a valid glob"}
		}
	}
	s.excludedDirectories = slices.DeleteFunc(slices.Clone(excludedDirectories), func(directory string) bool { return origin.Contains(directory, s.root) })
	err := Retry(ctx, func(ctx context.Context, reportProgress func()) error {
		s.objects = nil
		return storage.Walk(ctx, s.root, s.isSkipped, func(page []origin.Object) {
			reportProgress()
			for _, object := range page {
				s.add(object)
			}
		})
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) && isGlob:
		return nil, nil
	// S3 cannot tell an empty directory from a missing file, so the name decides.
	case errors.Is(err, fs.ErrNotExist), err == nil && !isGlob && len(s.objects) == 0 && !source.LacksExtension(location) && formats.IsSupported(location):
		return nil, &Error{Cause: "it does not exist"}
	}
	return s.objects, err
}

// search selects files below root. glob is relative to root, and is empty for a directory.
type search struct {
	root, glob          string
	excludedDirectories []string
	objects             []origin.Object
}

func (s *search) isExcluded(location string) bool {
	return origin.IsIgnored(location[len(s.root):]) ||
		slices.ContainsFunc(s.excludedDirectories, func(directory string) bool { return origin.Contains(directory, location) })
}

// isSkipped reports whether no file below a subdirectory can be selected.
func (s *search) isSkipped(subdirectory string) bool {
	if s.isExcluded(subdirectory) {
		return true
	}
	if s.glob == "" || strings.Contains(s.glob, "**") || strings.Contains(s.glob, "{") {
		return false
	}
	patterns := strings.Split(s.glob, "/")
	for i, name := range strings.Split(subdirectory[len(s.root)+1:], "/") {
		if i < len(patterns) && !doublestar.MatchUnvalidated(patterns[i], name) {
			return true
		}
	}
	return false
}

// add takes a file that the glob matches, or that is below a directory which it matches.
func (s *search) add(object origin.Object) {
	relativePath := object.Path[len(s.root)+1:]
	object.Root, object.Named = s.root, s.glob != "" && doublestar.MatchUnvalidated(s.glob, relativePath)
	if !s.isExcluded(object.Path) && (s.glob == "" || object.Named || doublestar.MatchUnvalidated(s.glob+"/**", relativePath)) {
		s.objects = append(s.objects, object)
	}
}
