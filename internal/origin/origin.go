// Package origin defines how input files are listed and opened. Each kind of storage is a subpackage.
package origin

import (
	"context"
	"errors"
	"io"

	"github.com/waybill-etl/waybill/internal/source"
)

// ErrChanged means that an object no longer exists, or no longer has the Version with which it was listed.
var ErrChanged = errors.New("the file changed after it was listed")

// Origin is a store of input files.
type Origin interface {
	// List returns the objects that paths name, each once. A path is a file, a
	// directory to search recursively, or a glob. excludedDirectories are not searched.
	List(ctx context.Context, paths, excludedDirectories []string) (Listing, error)
	Opener
}

// Opener gives access to the content of objects.
type Opener interface {
	// Open returns the content of object, or an error that wraps ErrChanged.
	Open(ctx context.Context, object Object) (Content, error)
}

// Listing is the result of Origin.List. Both slices are in natural order.
type Listing struct {
	Objects []Object
	// Unsupported holds the locations of the files that no format reads.
	Unsupported []string
	// EmptyGlobs holds the globs that match no file.
	EmptyGlobs []string
	// Failures holds the remote paths that could not be listed.
	Failures []Failure
}

// Failure says why a remote path could not be listed. Cause has no credentials.
type Failure struct{ Path, Cause string }

// CheckGlobs returns a *source.Error if a glob matches no file.
func (l Listing) CheckGlobs() error {
	if len(l.EmptyGlobs) == 0 {
		return nil
	}
	return source.Errorf("no file matches %s", l.EmptyGlobs[0])
}

// Content is the bytes of an object, which for a zip member are decompressed.
// ReadAt is safe for concurrent use.
type Content interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// WithInput opens object, calls use with its content, and closes it.
func WithInput(ctx context.Context, opener Opener, object Object, use func(source.Input) error) error {
	content, err := opener.Open(ctx, object)
	if err != nil {
		return err
	}
	defer content.Close()
	return use(source.Input{Name: object.Location(), Data: content, Size: content.Size()})
}
