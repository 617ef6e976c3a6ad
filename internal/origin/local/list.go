package local

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
)

// List implements origin.Origin. A path that does not exist or cannot be read gives
// a *source.Error. A file that is removed during the listing is omitted.
func (Origin) List(ctx context.Context, paths, excludedDirectories []string) (origin.Listing, error) {
	l := lister{objects: map[string]origin.Object{}, unsupported: map[string]bool{}, resolvedDirectories: map[string]string{}, exclusions: map[string]bool{}}
	for _, directory := range excludedDirectories {
		if info, err := os.Stat(directory); err == nil {
			l.excluded = append(l.excluded, info)
		}
	}
	for _, path := range paths {
		if err := l.addPath(ctx, path); err != nil {
			return origin.Listing{}, err
		}
	}
	var objects []origin.Object
	for _, object := range l.objects {
		if err := ctx.Err(); err != nil {
			return origin.Listing{}, err
		}
		objects = append(objects, l.expandArchive(object)...)
	}
	origin.SortObjects(objects)
	return origin.Listing{Objects: objects, EmptyGlobs: l.emptyGlobs, Unsupported: slices.SortedFunc(maps.Keys(l.unsupported), origin.CompareNatural)}, nil
}

// lister holds the state of one List call.
type lister struct {
	excluded    []fs.FileInfo
	objects     map[string]origin.Object // by path with symbolic links resolved
	unsupported map[string]bool
	emptyGlobs  []string

	// These cache results per directory, so that a file costs one lstat.
	resolvedDirectories map[string]string
	exclusions          map[string]bool
}

// entry is a file or directory. For a symbolic link, info describes the target.
type entry struct {
	path   string // absolute
	info   fs.FileInfo
	isLink bool
}

// statEntry sets isLink also if it returns an error for the target of a link.
func statEntry(path string) (e entry, err error) {
	e.path = path
	if e.info, err = os.Lstat(path); err == nil && e.info.Mode()&fs.ModeSymlink != 0 {
		e.isLink = true
		e.info, err = os.Stat(path)
	}
	return e, err
}

func (l *lister) addPath(ctx context.Context, path string) error {
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	e, err := statEntry(absolutePath)
	switch {
	case err != nil && strings.ContainsAny(path, "*?[{"):
		return l.addGlob(ctx, path)
	case err != nil:
		return newPathError(path, err)
	case e.info.IsDir():
		return l.addDirectory(ctx, e.path, e.path)
	}
	return l.addFile(e, filepath.Dir(e.path), true)
}

func (l *lister) addGlob(ctx context.Context, glob string) error {
	base, pattern := doublestar.SplitPattern(filepath.Clean(glob))
	root, err := filepath.Abs(base)
	if err != nil {
		return err
	}
	matches, err := doublestar.Glob(directoryFS(root), pattern, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return newPathError(glob, err)
	}
	hasMatch := false
	for _, match := range matches {
		if origin.IsIgnored(match) || l.isUnderExcluded(root, filepath.Dir(match)) {
			continue
		}
		e, err := statEntry(filepath.Join(root, match))
		switch {
		case isNotExist(err) && !e.isLink: // removed since it matched
			err = nil
		case err != nil:
			err = newPathError(filepath.Join(base, match), err)
		case !e.info.IsDir():
			err = l.addFile(e, root, true)
		case l.isExcluded(e.path):
			continue
		default:
			err = l.addDirectory(ctx, e.path, root)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		hasMatch = true
	}
	if !hasMatch {
		l.emptyGlobs = append(l.emptyGlobs, escapePath(glob))
	}
	return nil
}

func (l *lister) addDirectory(ctx context.Context, directory, root string) error {
	children, err := os.ReadDir(directory)
	if isNotExist(err) {
		return nil
	} else if err != nil {
		return newPathError(directory, err)
	}
	for _, child := range children {
		if origin.IsIgnored(child.Name()) {
			continue
		}
		if err := cmp.Or(ctx.Err(), l.addChild(ctx, filepath.Join(directory, child.Name()), root)); err != nil {
			return err
		}
	}
	return nil
}

// addChild adds one entry of a directory.
func (l *lister) addChild(ctx context.Context, path, root string) error {
	e, err := statEntry(path)
	switch {
	case err == nil && e.info.Mode().IsRegular():
		return l.addFile(e, root, false)
	case e.isLink, err == nil && !e.info.IsDir():
		// A link is followed only to a regular file, which prevents cycles.
		l.addUnsupported(origin.Object{Path: path})
	case isNotExist(err): // removed since the directory was read
	case err != nil:
		return newPathError(path, err)
	case !l.isExcluded(path):
		return l.addDirectory(ctx, path, root)
	}
	return nil
}

func (l *lister) addFile(e entry, root string, isNamed bool) error {
	if !e.info.Mode().IsRegular() {
		return source.Errorf("%s is a pipe or device, which cannot be read twice; save it as a file first", escapePath(e.path))
	}
	if !formats.IsSupported(e.path) && !source.IsZip(e.path) {
		l.addUnsupported(origin.Object{Path: e.path})
		return nil
	}
	resolvedPath, err := l.resolveLinks(e)
	if isNotExist(err) {
		return nil
	} else if err != nil {
		return newPathError(e.path, err)
	}
	if previous, ok := l.objects[resolvedPath]; !ok || isNamed && !previous.Named {
		l.objects[resolvedPath] = origin.Object{
			Path: e.path, Size: e.info.Size(), ModTime: e.info.ModTime(), Version: formatVersion(e.info),
			ChangeTime: getChangeTime(e.info.Sys().(*syscall.Stat_t)), Named: isNamed, Root: root,
		}
	}
	return nil
}

func (l *lister) addUnsupported(object origin.Object) { l.unsupported[object.Location()] = true }

// resolveLinks returns the path of e without symbolic links.
func (l *lister) resolveLinks(e entry) (string, error) {
	if e.isLink {
		return filepath.EvalSymlinks(e.path)
	}
	directory, name := filepath.Split(e.path)
	resolved, ok := l.resolvedDirectories[directory]
	if !ok {
		var err error
		if resolved, err = filepath.EvalSymlinks(directory); err != nil {
			return "", err
		}
		l.resolvedDirectories[directory] = resolved
	}
	return filepath.Join(resolved, name), nil
}

func (l *lister) isExcluded(directory string) bool {
	isExcluded, ok := l.exclusions[directory]
	if !ok && len(l.excluded) > 0 {
		info, err := os.Stat(directory)
		isExcluded = err == nil && slices.ContainsFunc(l.excluded, func(excluded fs.FileInfo) bool { return os.SameFile(excluded, info) })
		l.exclusions[directory] = isExcluded
	}
	return isExcluded
}

// isUnderExcluded reports whether relativeDirectory, or one of its ancestors below root, is excluded.
func (l *lister) isUnderExcluded(root, relativeDirectory string) bool {
	for ; relativeDirectory != "."; relativeDirectory = filepath.Dir(relativeDirectory) {
		if l.isExcluded(filepath.Join(root, relativeDirectory)) {
			return true
		}
	}
	return false
}

// expandArchive replaces a zip archive by its supported members. An archive that
// cannot be listed is returned itself, so that Open or formats.Inspect reports the cause.
func (l *lister) expandArchive(object origin.Object) []origin.Object {
	if !source.IsZip(object.Path) || source.IsEncrypted(object.Path) {
		return []origin.Object{object}
	}
	names, err := listMemberNames(object)
	if err != nil {
		if _, err := os.Stat(object.Path); isNotExist(err) {
			return nil
		}
		return []origin.Object{object}
	}
	var members []origin.Object
	for _, object.Member = range names {
		switch {
		case origin.IsIgnored(object.Member):
		case formats.IsSupported(object.Member):
			members = append(members, object)
		default:
			l.addUnsupported(object)
		}
	}
	return members
}

func escapePath(path string) string { return origin.Object{Path: path}.Location() }

func newPathError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return source.Errorf("%s does not exist", escapePath(path))
	}
	return source.Errorf("%s cannot be read: %v", escapePath(path), cmp.Or(errors.Unwrap(err), err))
}

// directoryFS is like os.DirFS, which rejects names that are not valid UTF-8.
type directoryFS string

func (d directoryFS) Open(name string) (fs.File, error) {
	return os.Open(filepath.Join(string(d), name))
}

func (d directoryFS) Stat(name string) (fs.FileInfo, error) {
	return os.Stat(filepath.Join(string(d), name))
}

// Exists reports whether there is a file or directory at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
