package local

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// maxCachedIndexes is the number of archives whose index is cached.
const maxCachedIndexes = 16

// indexCache avoids parsing an archive's central directory once per member, which takes quadratic time.
var indexCache struct {
	sync.Mutex
	indexes []archiveIndex // from least to most recently used
}

// archiveIndex holds the members of one version of an archive.
type archiveIndex struct {
	path, version string
	members       map[string]decompress.Member
}

// listMemberNames returns the names of the files in archive, in no order.
func listMemberNames(archive origin.Object) ([]string, error) {
	file, err := openFile(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var names []string
	err = source.CatchIOError(file, file.size, func(data io.ReaderAt) error {
		files, err := decompress.ListMembers(data, file.size)
		names = slices.Collect(maps.Keys(files))
		return err
	})
	return names, err
}

// readMember decompresses object.Member from the archive in file.
func readMember(ctx context.Context, file *fileContent, object origin.Object) (origin.Content, error) {
	index, err := loadIndex(file, object)
	if err != nil {
		return nil, err
	}
	member, ok := index.members[object.Member]
	if !ok {
		return nil, origin.ErrChanged
	}
	var content origin.Content
	err = source.CatchIOError(file, file.size, func(data io.ReaderAt) error {
		buffer, err := member.Extract(ctx, data)
		if err == nil {
			content = buffer
		}
		return err
	})
	return content, err
}

// loadIndex returns the index of the archive in file, from the cache if it is there.
func loadIndex(file *fileContent, object origin.Object) (archiveIndex, error) {
	cache := &indexCache
	cache.Lock()
	defer cache.Unlock()
	index := archiveIndex{path: object.Path, version: object.Version}
	if i := slices.IndexFunc(cache.indexes, func(cached archiveIndex) bool { return cached.path == index.path && cached.version == index.version }); i >= 0 {
		index = cache.indexes[i]
		cache.indexes = slices.Delete(cache.indexes, i, i+1)
	} else if err := index.readMembers(file); err != nil {
		return archiveIndex{}, err
	}
	if cache.indexes = append(cache.indexes, index); len(cache.indexes) > maxCachedIndexes {
		cache.indexes = slices.Delete(cache.indexes, 0, 1)
	}
	return index, nil
}

func (index *archiveIndex) readMembers(file *fileContent) error {
	return source.CatchIOError(file, file.size, func(data io.ReaderAt) error {
		files, err := decompress.ListMembers(data, file.size)
		index.members = make(map[string]decompress.Member, len(files))
		for name, zipFile := range files {
			index.members[name] = decompress.LocateMember(zipFile, file.size)
		}
		return err
	})
}
