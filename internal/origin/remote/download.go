package remote

import (
	"context"
	"sync/atomic"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// Download is Storage.Download with retries. It adds to byteCount the bytes of the current attempt.
func Download(ctx context.Context, storage Storage, object origin.Object, byteCount *atomic.Int64) (content origin.Content, err error) {
	err = Retry(ctx, func(ctx context.Context, reportProgress func()) error {
		w := &progressWriter{new(decompress.Buffer), byteCount, reportProgress}
		if err := storage.Download(ctx, object, w); err != nil {
			byteCount.Add(-w.buffer.Size())
			_ = w.buffer.Close()
			return err
		}
		content = w.buffer
		return nil
	})
	return content, err
}

type progressWriter struct {
	buffer         *decompress.Buffer
	byteCount      *atomic.Int64
	reportProgress func()
}

func (w *progressWriter) Write(data []byte) (int, error) {
	n, err := w.buffer.Write(data)
	w.byteCount.Add(int64(n))
	w.reportProgress()
	return n, err
}
