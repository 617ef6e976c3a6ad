package review

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
)

// WriteContent writes the original bytes of one of a schema's deliveries to w.
func WriteContent(ctx context.Context, tx pgx.Tx, w io.Writer, schema string, id int64) error {
	ref, err := findByID(ctx, tx, schema, id)
	if err != nil {
		return err
	}
	if ref.BlobID == 0 {
		cause := "they were pruned, or never stored, under the setting retention.files"
		switch {
		case ref.Kind == delivery.Extract:
			cause = "it is an extract of a database table"
		case ref.Kind == delivery.Migrated:
			cause = "it was loaded by a version of Waybill that retained none"
		case ref.SHA256 == "":
			cause = "its file has not been read"
		}
		return fmt.Errorf("the bytes of delivery %d (%s) are not retained: %s", id, ref.Location, cause)
	}
	return content.Ref{Name: ref.Location, Size: ref.Size, BlobID: ref.BlobID}.WithInput(ctx, pg.Share(tx), func(input source.Input) error {
		_, err := io.Copy(w, io.NewSectionReader(input.Data, 0, input.Size))
		return err
	})
}
