// Package remote has what all remote origins share: listing by path or glob, retries and timeouts.
package remote

import (
	"context"
	"io"

	"github.com/waybill-etl/waybill/internal/origin"
)

// Storage is the protocol of a remote origin. Each call is one attempt. An error that another attempt will not cure
// is a *fault.Error, and no error has credentials. Every location is a URL.
type Storage interface {
	// Stat returns the file at location, or fs.ErrNotExist if there is none.
	Stat(ctx context.Context, location string) (origin.Object, error)
	// Walk calls visit with the files below directory, a page at a time. An empty page, from any goroutine,
	// only shows progress. It need not search a subdirectory for which isSkipped is true.
	Walk(ctx context.Context, directory string, isSkipped func(subdirectory string) bool, visit func([]origin.Object)) error
	// Download writes the bytes of object to w. It returns origin.ErrChanged if they may be of another Version.
	Download(ctx context.Context, object origin.Object, w io.Writer) error
}

// Mover is a Storage whose files can be moved.
type Mover interface {
	// Move renames object within its origin. It returns origin.ErrChanged if object is gone or has another Version,
	// and fs.ErrExist if another file is at destination. If it is interrupted, at least one location has the file.
	Move(ctx context.Context, object origin.Object, destination string, reportProgress func()) error
}
