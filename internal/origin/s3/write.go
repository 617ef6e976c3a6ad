package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/waybill-etl/waybill/internal/origin"
)

// partBytes is the size above which an object is written in parts. One request is limited to 5 GB, and an object to 10,000 parts.
var partBytes int64 = 512 << 20

// requestTimeout limits a request that writes up to partBytes.
const requestTimeout = 30 * time.Minute

// Upload replaces the object at location with the first size bytes of data, or leaves it unchanged.
func Upload(ctx context.Context, location string, data io.ReaderAt, size int64) error {
	t, err := resolveTarget(ctx, location)
	if err != nil {
		return err
	}
	var contentType *string
	if name := mime.TypeByExtension(path.Ext(location)); name != "" {
		contentType = &name
	}
	if size <= partBytes {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err = t.client.PutObject(ctx, &s3.PutObjectInput{Bucket: t.bucket, Key: t.key, Body: io.NewSectionReader(data, 0, size), ContentType: contentType})
		return translateError(err)
	}
	return translateError(t.writeParts(ctx, size, contentType, nil, func(ctx context.Context, uploadID *string, number *int32, offset, length int64) (types.CompletedPart, error) {
		part, err := t.client.UploadPart(ctx, &s3.UploadPartInput{Bucket: t.bucket, Key: t.key, UploadId: uploadID, PartNumber: number, Body: io.NewSectionReader(data, offset, length)})
		if err != nil {
			return types.CompletedPart{}, err
		}
		return types.CompletedPart{PartNumber: number, ETag: part.ETag}, nil
	}))
}

// writeParts makes a multipart upload, which is invisible until it is complete.
func (t target) writeParts(ctx context.Context, size int64, contentType, ifNoneMatch *string,
	writePart func(ctx context.Context, uploadID *string, number *int32, offset, length int64) (types.CompletedPart, error),
) error {
	upload, err := t.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: t.bucket, Key: t.key, ContentType: contentType})
	if err != nil {
		return err
	}
	var parts []types.CompletedPart
	for offset := int64(0); offset < size && err == nil; offset += partBytes {
		partCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		var part types.CompletedPart
		part, err = writePart(partCtx, upload.UploadId, new(int32(len(parts)+1)), offset, min(partBytes, size-offset))
		parts = append(parts, part)
		cancel()
	}
	if err == nil {
		_, err = t.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: t.bucket, Key: t.key, UploadId: upload.UploadId,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfNoneMatch: ifNoneMatch})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_, _ = t.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: t.bucket, Key: t.key, UploadId: upload.UploadId}) // the parts only take space
	}
	return err
}

// Move implements remote.Mover. It copies the object and then deletes it, each under a condition. A destination
// that has the object's bytes is the copy of an interrupted move.
func (s Storage) Move(ctx context.Context, object origin.Object, destination string, reportProgress func()) error {
	source, err := resolveTarget(ctx, object.Path)
	if err != nil {
		return err
	}
	existing, err := s.Stat(ctx, destination)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.copyObject(ctx, object, destination, reportProgress)
	case err == nil && (existing.Size != object.Size || !hasETag(object, getETag(existing))):
		err = fs.ErrExist
	}
	if err == nil {
		err = s.checkUnchanged(ctx, object)
	}
	if err != nil {
		return err
	}
	_, err = source.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: source.bucket, Key: source.key, IfMatch: getETag(object)})
	if err := translateError(err); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkUnchanged narrows the race on a server that ignores conditions.
func (s Storage) checkUnchanged(ctx context.Context, object origin.Object) error {
	current, err := s.Stat(ctx, object.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !hasETag(object, getETag(current)) {
		return origin.ErrChanged
	}
	return err
}

func (s Storage) copyObject(ctx context.Context, object origin.Object, destination string, reportProgress func()) error {
	t, err := resolveTarget(ctx, destination)
	if err == nil {
		err = s.checkUnchanged(ctx, object)
	}
	if err != nil {
		return err
	}
	source := new(strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(strings.TrimPrefix(object.Path, "s3://"))))
	if object.Size <= partBytes {
		_, err = t.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: t.bucket, Key: t.key, CopySource: source, CopySourceIfMatch: getETag(object), IfNoneMatch: new("*")})
	} else {
		err = t.writeParts(ctx, object.Size, nil, new("*"), func(ctx context.Context, uploadID *string, number *int32, offset, length int64) (types.CompletedPart, error) {
			reportProgress()
			part, err := t.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{Bucket: t.bucket, Key: t.key, UploadId: uploadID, PartNumber: number,
				CopySource: source, CopySourceIfMatch: getETag(object), CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))})
			if err != nil {
				return types.CompletedPart{}, err
			}
			return types.CompletedPart{PartNumber: number, ETag: part.CopyPartResult.ETag}, nil
		})
	}
	if err := translateError(err); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return origin.ErrChanged
}
