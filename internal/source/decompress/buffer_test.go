package decompress

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestBufferReadsAcrossFileAndMemory(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	content := make([]byte, maxMemoryBytes+1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	buffer, err := ReadAll(t.Context(), bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	defer buffer.Close()
	if entries, err := os.ReadDir(directory); err != nil || len(entries) > 0 || buffer.fileSize == 0 || buffer.tail.Len() == 0 {
		t.Fatalf("TMPDIR has %v (%v); expected an unlinked file, and got %d bytes in it and %d in memory", entries, err, buffer.fileSize, buffer.tail.Len())
	}
	type result struct {
		Data []byte
		Err  error
	}
	readAt := func(reader io.ReaderAt, offset int64) result {
		data := make([]byte, 10)
		n, err := reader.ReadAt(data, offset)
		return result{data[:n], err}
	}
	size := int64(len(content))
	for _, offset := range []int64{0, buffer.fileSize - 10, buffer.fileSize - 3, buffer.fileSize, size - 10, size - 3, size, size + 1} {
		if diff := cmp.Diff(readAt(bytes.NewReader(content), offset), readAt(buffer, offset), cmpopts.EquateErrors()); diff != "" {
			t.Errorf("offset %d (-expected +actual):\n%s", offset, diff)
		}
	}
}
