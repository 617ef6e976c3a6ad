// Package registry gives each location the origin that its scheme names, and decrypts what is encrypted.
package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/https"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/origin/remote"
	"github.com/waybill-etl/waybill/internal/origin/s3"
	"github.com/waybill-etl/waybill/internal/origin/sftp"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
)

// storages has the remote origins by scheme. origin.SplitCredentials accepts no other.
var storages = map[string]remote.Storage{"s3": s3.Storage{}, "sftp": sftp.Storage{}, "https": https.Storage{}}

func getStorage(location string) remote.Storage {
	return storages[origin.ParseAddress(location).Scheme]
}

// Origin is the origin.Origin of all locations. Its content is plaintext.
type Origin struct{}

// List implements origin.Origin. It downloads the zip archives that ListFiles leaves unopened, and fails if any path does.
func (Origin) List(ctx context.Context, paths, excludedDirectories []string) (origin.Listing, error) {
	listing, err := ListFiles(ctx, paths, excludedDirectories)
	if err != nil {
		return listing, err
	}
	if len(listing.Failures) > 0 {
		return listing, fmt.Errorf("%s cannot be listed: %s", listing.Failures[0].Path, listing.Failures[0].Cause)
	}
	var objects []origin.Object
	for _, object := range listing.Objects {
		members := []origin.Object{object}
		if IsUnopenedArchive(object) {
			archive, err := openCached(ctx, object)
			if err == nil {
				var unsupported []string
				members, unsupported = SelectMembers(object, archive.ListNames())
				listing.Unsupported = append(listing.Unsupported, unsupported...)
			} else if _, isInvalid := errors.AsType[*source.Error](err); !isInvalid {
				return listing, fmt.Errorf("%s: %w", object.Location(), err)
			}
		}
		objects = append(objects, members...)
	}
	listing.Objects = objects
	return listing, nil
}

// ListFiles is Origin.List without any download. A remote path that cannot be listed is among the Failures,
// and does not affect the others.
func ListFiles(ctx context.Context, paths, excludedDirectories []string) (origin.Listing, error) {
	listing, err := local.Origin{}.List(ctx, slices.DeleteFunc(slices.Clone(paths), origin.IsRemote), excludedDirectories)
	urls := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !origin.IsRemote(path) })
	if err != nil || len(urls) == 0 {
		return listing, err
	}
	found, errs := make([][]origin.Object, len(urls)), make([]error, len(urls))
	var group sync.WaitGroup
	for i, url := range urls {
		group.Go(func() { found[i], errs[i] = remote.List(ctx, getStorage(url), url, excludedDirectories) })
	}
	group.Wait()

	byPath := map[string]origin.Object{}
	for i, url := range urls {
		if errs[i] != nil {
			listing.Failures = append(listing.Failures, origin.Failure{Path: url, Cause: errs[i].Error()})
			continue
		}
		if len(found[i]) == 0 && origin.IsGlob(url) {
			listing.EmptyGlobs = append(listing.EmptyGlobs, url)
		}
		for _, object := range found[i] {
			if previous, isListed := byPath[object.Path]; !isListed || object.Named && !previous.Named {
				byPath[object.Path] = object
			}
		}
	}
	for object := range maps.Values(byPath) {
		if formats.IsSupported(object.Path) || source.IsZip(object.Path) {
			listing.Objects = append(listing.Objects, object)
		} else {
			listing.Unsupported = append(listing.Unsupported, object.Location())
		}
	}
	origin.SortObjects(listing.Objects)
	slices.SortFunc(listing.Unsupported, origin.CompareNatural)
	return listing, ctx.Err()
}

// Stat returns the file at location, or fs.ErrNotExist.
func Stat(ctx context.Context, location string) (origin.Object, error) {
	if origin.IsRemote(location) {
		return remote.Stat(ctx, getStorage(location), location)
	}
	return local.Stat(location)
}

// Exists reports whether there is a file at location.
func Exists(ctx context.Context, location string) (bool, error) {
	if !origin.IsRemote(location) {
		return local.Exists(location), nil
	}
	_, err := Stat(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Move renames object within its origin, as remote.Mover does.
func Move(ctx context.Context, object origin.Object, destination string) error {
	if !origin.IsRemote(object.Path) {
		return local.Move(object, destination)
	}
	return remote.Retry(ctx, func(ctx context.Context, reportProgress func()) error {
		return getStorage(object.Path).(remote.Mover).Move(ctx, object, destination, reportProgress)
	})
}

// CanMove reports whether the origin of location can move files.
func CanMove(location string) bool {
	_, isMover := getStorage(location).(remote.Mover)
	return isMover || !origin.IsRemote(location)
}
