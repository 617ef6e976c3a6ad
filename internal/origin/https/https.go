// Package https is the origin of https://host/path, which names one file.
package https

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/origin"
)

// Storage is the remote.Storage of HTTPS.
type Storage struct{}

func newObject(location string, response *http.Response) origin.Object {
	object := origin.Object{Path: location, Size: max(response.ContentLength, 0), Version: response.Header.Get("ETag")}
	if modTime, err := http.ParseTime(response.Header.Get("Last-Modified")); err == nil && !isGenerated(response, modTime) {
		if object.ModTime = modTime; object.Version == "" {
			object.ChangeTime = modTime
		}
		object.Version += fmt.Sprintf(" %d:%d", object.Size, modTime.Unix())
	}
	if object.Version == "" {
		object.Version = origin.NoVersion
	}
	return object
}

// isGenerated reports whether modTime is only the time of the request, as programs send it to defeat caches.
func isGenerated(response *http.Response, modTime time.Time) bool {
	date, err := http.ParseTime(response.Header.Get("Date"))
	return err == nil && date.Sub(modTime).Abs() <= time.Second && response.Header.Get("Accept-Ranges") != "bytes" &&
		(response.ContentLength < 0 || strings.Contains(response.Header.Get("Cache-Control"), "no-"))
}

// Stat implements remote.Storage. A URL that is signed for GET refuses HEAD, so it then reads the header of a GET.
func (Storage) Stat(ctx context.Context, location string) (object origin.Object, err error) {
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		var response *http.Response
		if response, err = send(ctx, method, location); err != nil {
			return object, err
		}
		_ = response.Body.Close()
		if err = checkStatus(response, location); err == nil {
			return newObject(location, response), nil
		}
	}
	return object, err
}

// Walk implements remote.Storage. HTTPS has no directories.
func (Storage) Walk(context.Context, string, func(string) bool, func([]origin.Object)) error {
	return fs.ErrNotExist
}

// Download implements remote.Storage. A response without a modification time is generated for its request,
// and so is whole whatever the version.
func (s Storage) Download(ctx context.Context, object origin.Object, w io.Writer) error {
	response, err := send(ctx, http.MethodGet, object.Path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err = checkStatus(response, object.Path); err == nil {
		_, err = io.Copy(w, response.Body)
	}
	if err == nil && !object.ModTime.IsZero() {
		var current origin.Object
		if current, err = s.Stat(ctx, object.Path); err == nil && current.Version != object.Version {
			return origin.ErrChanged
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return origin.ErrChanged
	}
	return err
}
