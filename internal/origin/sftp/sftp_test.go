package sftp_test

import (
	"context"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/origin/remote"
	"github.com/waybill-etl/waybill/internal/origin/sftp"
)

func TestContract(t *testing.T) {
	server := origintest.StartSFTP(t)
	origintest.Setenv(t, server.ListVariables()...)
	origintest.TestContract(t, origintest.Directory{
		Location: server.URL + "/~",
		Write: func(texts map[string]string) {
			for name, text := range texts {
				server.WriteFile(name, text)
			}
		},
		Read: func(subdirectory string) map[string]string {
			return origintest.ReadFiles(t, filepath.Join(server.Directory, subdirectory))
		},
	})
}

func TestDownloadsFromASilentServerEndWithTheirContext(t *testing.T) {
	server := origintest.StartSFTP(t)
	origintest.Setenv(t, server.ListVariables()...)
	server.WriteFile("a.csv", "text")
	object, err := sftp.Storage{}.Stat(t.Context(), server.URL+"/a.csv")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	server.CallAfter(1, func() {
		cancel()
		<-t.Context().Done()
	})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if (sftp.Storage{}).Download(ctx, object, io.Discard) == nil {
				t.Error("a download succeeds without a response")
			}
		})
	}
	group.Wait()
	if _, err := remote.Download(t.Context(), sftp.Storage{}, object, new(atomic.Int64)); err != nil {
		t.Errorf("the next download fails: %v", err)
	}
}
