package content

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func beginTransaction(t *testing.T) *pg.SharedTx {
	pool := sourcetest.Must(pg.Connect(t.Context(), testenv.Database(t), 2))
	t.Cleanup(pool.Close)
	sourcetest.Check(migrations.Apply(t.Context(), pool))
	tx := sourcetest.Must(pool.Begin(t.Context()))
	t.Cleanup(func() { tx.Rollback(t.Context()) })
	return pg.Share(tx)
}

func writeBlob(t *testing.T, tx *pg.SharedTx, blobID int64, data string) (digest string) {
	writer := NewWriter(tx, 1)
	digest = sourcetest.Must(writer.Write(t.Context(), sourcetest.NewInput("a.csv", data), blobID))
	sourcetest.Check(writer.Flush(t.Context()))
	return digest
}

func readRange(t *testing.T, tx *pg.SharedTx, ref Ref, offset, length int) (data string, err error) {
	err = ref.WithInput(t.Context(), tx, func(input source.Input) error {
		bytes, err := io.ReadAll(io.NewSectionReader(input.Data, int64(offset), int64(length)))
		data = string(bytes)
		return err
	})
	return data, err
}

func TestBlobRoundTrip(t *testing.T) {
	tx, random := beginTransaction(t), make([]byte, 2*blockBytes)
	sourcetest.Must(rand.NewChaCha8([32]byte{}).Read(random))
	// Random bytes grow when compressed, and the last case has more blocks than a reader keeps.
	for i, data := range []string{"", "a", string(random[:blockBytes]), string(random[:blockBytes+1]), string(random) + strings.Repeat("0123456", blockBytes+1)} {
		ref := Ref{Name: "a.csv", Size: int64(len(data)), BlobID: int64(i + 1)}
		expectedDigest := fmt.Sprintf("%x", sha256.Sum256([]byte(data)))
		sourcetest.AssertEqual(t, []string{expectedDigest, expectedDigest}, []string{writeBlob(t, tx, ref.BlobID, data), writeBlob(t, tx, 0, data)})
		for _, offset := range []int{0, min(blockBytes-3, len(data)), len(data)} {
			if actual, err := readRange(t, tx, ref, offset, len(data)+10); err != nil || actual != data[offset:] {
				t.Errorf("reading %d bytes from offset %d returned other content, of %d bytes, and %v", len(data), offset, len(actual), err)
			}
		}
	}
}

func TestChangedObjectIsReadFromItsBlob(t *testing.T) {
	tx, path := beginTransaction(t), filepath.Join(t.TempDir(), "a.csv")
	sourcetest.Check(os.WriteFile(path, []byte("object"), 0o600))
	object := sourcetest.Must(local.Origin{}.List(t.Context(), []string{path}, nil)).Objects[0]
	writeBlob(t, tx, 1, "stored")
	ref := Ref{Name: path, Size: object.Size, BlobID: 1, Object: &object}
	sourcetest.AssertEqual(t, "object", sourcetest.Must(readRange(t, tx, ref, 0, 10)))

	err := ref.WithInput(t.Context(), tx, func(source.Input) error { return os.WriteFile(path, []byte("overwritten"), 0o600) })
	if !errors.Is(err, origin.ErrChanged) {
		t.Errorf("a write during the read gave %v, expected ErrChanged", err)
	}
	sourcetest.AssertEqual(t, "stored", sourcetest.Must(readRange(t, tx, ref, 0, 10)))
	ref.BlobID = 0
	if _, err := readRange(t, tx, ref, 0, 10); !errors.Is(err, origin.ErrChanged) {
		t.Errorf("a changed object without a blob gave %v, expected ErrChanged", err)
	}
}
