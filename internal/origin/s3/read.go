package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill-etl/waybill/internal/origin"
)

// Storage is the remote.Storage of S3.
type Storage struct{}

// newObject truncates the time to seconds, in which a listing and a HEAD request agree. The time is part of
// the version so that equal bytes that are sent anew count for freshness.
func newObject(location string, eTag *string, size *int64, modTime *time.Time) origin.Object {
	object := origin.Object{Path: location, Size: aws.ToInt64(size), ModTime: aws.ToTime(modTime).Truncate(time.Second).UTC()}
	object.Version = object.ModTime.Format(time.RFC3339) + " " + strings.Trim(aws.ToString(eTag), `"`)
	return object
}

// getETag returns the quoted entity tag in the Version of object.
func getETag(object origin.Object) *string {
	_, eTag, _ := strings.Cut(object.Version, " ")
	return new(`"` + eTag + `"`)
}

func hasETag(object origin.Object, eTag *string) bool {
	return strings.Trim(*getETag(object), `"`) == strings.Trim(aws.ToString(eTag), `"`)
}

// Stat implements remote.Storage.
func (Storage) Stat(ctx context.Context, location string) (origin.Object, error) {
	t, err := resolveTarget(ctx, location)
	if err != nil {
		return origin.Object{}, err
	}
	head, err := t.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: t.bucket, Key: t.key})
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.HTTPStatusCode() == http.StatusForbidden {
		// S3 answers so for a missing key too, if the caller may list only some prefixes.
		var page *s3.ListObjectsV2Output
		denial := err
		if page, err = t.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: t.bucket, Prefix: t.key, MaxKeys: new(int32(1))}); err == nil {
			if len(page.Contents) == 0 || aws.ToString(page.Contents[0].Key) != *t.key {
				return origin.Object{}, fs.ErrNotExist
			}
			err = denial
		}
	}
	if err != nil {
		return origin.Object{}, translateError(err)
	}
	// Some compatible servers answer for a directory too.
	if strings.Contains(aws.ToString(head.ContentType), "directory") {
		return origin.Object{}, fs.ErrNotExist
	}
	return newObject(location, head.ETag, head.ContentLength, head.LastModified), nil
}

// Walk implements remote.Storage.
func (Storage) Walk(ctx context.Context, directory string, _ func(string) bool, visit func([]origin.Object)) error {
	t, err := resolveTarget(ctx, directory+"/")
	if err != nil {
		return err
	}
	prefix := "s3://" + *t.bucket + "/"
	for pages := s3.NewListObjectsV2Paginator(t.client, &s3.ListObjectsV2Input{Bucket: t.bucket, Prefix: t.key}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return translateError(err)
		}
		var objects []origin.Object
		for _, item := range page.Contents {
			if key := aws.ToString(item.Key); strings.HasPrefix(key, *t.key) && !strings.HasSuffix(key, "/") {
				objects = append(objects, newObject(prefix+key, item.ETag, item.Size, item.LastModified))
			}
		}
		visit(objects)
	}
	return nil
}

// Download implements remote.Storage.
func (Storage) Download(ctx context.Context, object origin.Object, w io.Writer) error {
	t, err := resolveTarget(ctx, object.Path)
	if err != nil {
		return err
	}
	response, err := t.client.GetObject(ctx, &s3.GetObjectInput{Bucket: t.bucket, Key: t.key, IfMatch: getETag(object)})
	if err := translateError(err); errors.Is(err, fs.ErrNotExist) {
		return origin.ErrChanged
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	// Some compatible servers ignore If-Match.
	if !hasETag(object, response.ETag) {
		return origin.ErrChanged
	}
	_, err = io.Copy(w, response.Body)
	return err
}
