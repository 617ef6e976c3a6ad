package registry

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/origin/pgp"
	"github.com/waybill-etl/waybill/internal/origin/remote"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/formats"
)

// NeedsCopy reports whether object can be read only from a Copy, because it is remote or has an OpenPGP layer.
func NeedsCopy(object origin.Object) bool {
	return origin.IsRemote(object.Path) || source.IsEncrypted(object.Path) || source.IsEncrypted(object.Member)
}

// IsUnopenedArchive reports whether object is a zip archive whose members only a Copy can list.
func IsUnopenedArchive(object origin.Object) bool {
	return object.Member == "" && source.IsZip(object.Path) && NeedsCopy(object)
}

// CheckSigned returns a *source.Error for an object that must be signed, and is no OpenPGP message nor inside one.
func CheckSigned(object origin.Object) error {
	if !source.IsEncrypted(object.Path) && !source.IsEncrypted(object.Member) && pgp.RequiresSignature(object.Path) {
		return pgp.NewUnsignedError()
	}
	return nil
}

// Copy is one version of a file, downloaded and decrypted. It is safe for concurrent use.
type Copy struct {
	content origin.Content
	// members is nil unless it is a valid zip archive.
	members map[string]decompress.Member
}

// MakeCopy reads the file of object, and adds the bytes that it downloads to byteCount. The error is origin.ErrChanged,
// a *source.Error for a file that cannot be decrypted, or a *remote.Error.
func MakeCopy(ctx context.Context, object origin.Object, byteCount *atomic.Int64) (c *Copy, err error) {
	c, object.Member = new(Copy), ""
	if origin.IsRemote(object.Path) {
		c.content, err = remote.Download(ctx, getStorage(object.Path), object, byteCount)
	} else {
		c.content, err = local.Origin{}.Open(ctx, object)
	}
	if err == nil && source.IsEncrypted(object.Path) {
		c.content, err = decrypt(ctx, object, c.content)
	}
	if err == nil && source.IsZip(object.Path) {
		err = c.indexMembers()
	}
	if !origin.IsRemote(object.Path) && local.HasChanged(object) {
		err = origin.ErrChanged
	}
	if err != nil && c.content != nil {
		_ = c.Close()
	}
	return c, err
}

// decrypt closes message.
func decrypt(ctx context.Context, object origin.Object, message origin.Content) (origin.Content, error) {
	defer message.Close()
	return pgp.LoadKeys(object.Path).Decrypt(ctx, message)
}

// indexMembers leaves an invalid archive without members, so that formats.Inspect reports the cause.
func (c *Copy) indexMembers() error {
	err := source.CatchIOError(c.content, c.content.Size(), func(data io.ReaderAt) error {
		files, err := decompress.ListMembers(data, c.content.Size())
		if err == nil {
			c.members = make(map[string]decompress.Member, len(files))
		}
		for name, file := range files {
			c.members[name] = decompress.LocateMember(file, c.content.Size())
		}
		return err
	})
	if _, isInvalid := errors.AsType[*source.Error](err); isInvalid {
		return nil
	}
	return err
}

// ListNames returns the names of an archive's members in natural order, or nil for any other file.
func (c *Copy) ListNames() []string {
	return slices.SortedFunc(maps.Keys(c.members), origin.CompareNatural)
}

// SelectMembers returns the objects for the members of archive, and the locations of those that no format reads.
// Without names, it returns archive itself.
func SelectMembers(archive origin.Object, names []string) (members []origin.Object, unsupported []string) {
	if len(names) == 0 {
		return []origin.Object{archive}, nil
	}
	for _, archive.Member = range names {
		switch {
		case origin.IsIgnored(archive.Member):
		case formats.IsSupported(archive.Member):
			members = append(members, archive)
		default:
			unsupported = append(unsupported, archive.Location())
		}
	}
	return members, unsupported
}

// Open returns the plaintext of object, which is the copied file or a member of it.
func (c *Copy) Open(ctx context.Context, object origin.Object) (content origin.Content, err error) {
	if err := CheckSigned(object); err != nil {
		return nil, err
	}
	if object.Member == "" {
		return sharedContent{c.content}, nil
	}
	member, exists := c.members[object.Member]
	if !exists {
		return nil, origin.ErrChanged
	}
	err = source.CatchIOError(c.content, c.content.Size(), func(data io.ReaderAt) error {
		buffer, err := member.Extract(ctx, data)
		if err == nil {
			content = buffer
		}
		return err
	})
	if err == nil && source.IsEncrypted(object.Member) {
		return decrypt(ctx, object, content)
	}
	return content, err
}

// Close releases the copy's temporary file, if it has one.
func (c *Copy) Close() error { return c.content.Close() }

// sharedContent is content that its Copy closes.
type sharedContent struct{ origin.Content }

func (sharedContent) Close() error { return nil }
