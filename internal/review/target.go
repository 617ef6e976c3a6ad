package review

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/store"
)

// TargetError means that an ID, a path or a run does not identify deliveries of the schema.
type TargetError struct{ message string }

func (e *TargetError) Error() string { return e.message }

func newTargetError(format string, args ...any) error {
	return &TargetError{fmt.Sprintf(format, args...)}
}

// findTarget returns at least one delivery. A target of digits is an ID, and any other a path.
func findTarget(ctx context.Context, tx pgx.Tx, schema, target string) ([]store.DeliveryRef, error) {
	id, err := strconv.ParseUint(target, 10, 63)
	if err != nil {
		return findByPath(ctx, tx, schema, target)
	}
	ref, err := findByID(ctx, tx, schema, int64(id))
	return []store.DeliveryRef{ref}, err
}

func findByID(ctx context.Context, tx pgx.Tx, schema string, id int64) (store.DeliveryRef, error) {
	refs, err := store.FindDeliveryByID(ctx, tx, id)
	switch {
	case err != nil:
		return store.DeliveryRef{}, err
	case len(refs) == 0:
		return store.DeliveryRef{}, newTargetError("there is no delivery %d; 'waybill deliveries' lists them", id)
	case refs[0].Schema != schema:
		return store.DeliveryRef{}, newTargetError("delivery %d is of the schema %s, not %s; check PIPELINE and --schema", id, refs[0].Schema, schema)
	}
	return refs[0], nil
}

// findByPath returns the deliveries last seen at path or, if no run has seen a file there, those with its bytes.
func findByPath(ctx context.Context, tx pgx.Tx, schema, path string) ([]store.DeliveryRef, error) {
	absolutePath, err := filepath.Abs(path)
	if origin.IsRemote(path) {
		absolutePath, _, err = origin.SplitCredentials(path)
	}
	if err != nil {
		return nil, err
	}
	refs, err := store.FindDeliveriesByLocation(ctx, tx, schema, origin.Object{Path: absolutePath}.Location())
	if err != nil || len(refs) > 0 {
		return dropSupersededUnmatched(refs), err
	}
	digest, err := hashFile(path)
	if err != nil {
		return nil, newTargetError("no delivery of %s came from %s; 'waybill deliveries' lists their files and IDs", schema, absolutePath)
	}
	refs, err = store.FindDeliveriesBySHA256(ctx, tx, schema, digest)
	switch {
	case err != nil:
		return nil, err
	case len(refs) == 0:
		return nil, newTargetError("no delivery of %s has the path or the bytes of %s; 'waybill run' loads a new file", schema, path)
	case slices.ContainsFunc(refs, func(ref store.DeliveryRef) bool {
		return ref.Location != refs[0].Location || ref.RunID != refs[0].RunID
	}):
		var candidates []string
		for _, ref := range refs[max(len(refs)-5, 0):] {
			candidates = append(candidates, fmt.Sprintf("%d (%s, %s)", ref.ID, ref.Location, ref.Status))
		}
		return nil, newTargetError("%s has the bytes of %d deliveries; pass an ID, such as %s", path, len(refs), strings.Join(candidates, " or "))
	}
	return refs, nil
}

// dropSupersededUnmatched leaves out the record of a file that fitted no table, if a table has taken its location since.
func dropSupersededUnmatched(refs []store.DeliveryRef) []store.DeliveryRef {
	return slices.DeleteFunc(slices.Clone(refs), func(ref store.DeliveryRef) bool {
		return ref.Table == store.NoTable && slices.ContainsFunc(refs, func(other store.DeliveryRef) bool { return other.Location == ref.Location && other.ID > ref.ID })
	})
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
