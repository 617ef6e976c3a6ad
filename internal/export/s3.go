package export

import (
	"context"
	"fmt"
	"os"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/s3"
)

// writeOutput replaces the file or S3 object at location with what write produces, or leaves it unchanged.
func writeOutput(ctx context.Context, location string, write func(*os.File) error) error {
	if !origin.IsRemote(location) {
		return writeAtomically(location, write)
	}
	file, err := os.CreateTemp("", "waybill-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if err := write(file); err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = s3.Upload(ctx, location, file, info.Size())
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", location, err)
	}
	return nil
}
