package load

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/source"
)

// listMarkers returns the locations, of which one must exist, for the ready_marker of the file at path.
// Its * stands for the file's name, with or without the extension.
func listMarkers(marker, path string) (locations []string) {
	name := filepath.Base(path)
	plainName := source.TrimEncryption(name)
	for _, stem := range []string{name, plainName, strings.TrimSuffix(plainName, filepath.Ext(plainName))} {
		locations = append(locations, origin.Join(origin.GetDirectory(path), strings.ReplaceAll(marker, "*", stem)))
	}
	return slices.Compact(locations)
}

func isReadyMarker(planners []*tablePlanner, location string) bool {
	return slices.ContainsFunc(planners, func(p *tablePlanner) bool {
		matches, _ := filepath.Match(p.table.ReadyMarker, filepath.Base(location))
		return matches
	})
}

// hasMarker reports whether a fetched file has a table's ready_marker, or needs none.
func (f *inputFile) hasMarker(marker string) bool {
	if origin.IsRemote(f.object.Path) {
		return marker == "" || slices.Contains(f.fetched.Markers, marker)
	}
	return marker == "" || slices.ContainsFunc(listMarkers(marker, f.object.Path), local.Exists)
}

// findRemoteMarkers returns those ready_marker settings of the tables that a remote file meets.
func findRemoteMarkers(ctx context.Context, loads []*tableLoad, path string) (met []string, err error) {
	for _, l := range loads {
		marker := l.table.ReadyMarker
		if marker == "" || !origin.IsRemote(path) {
			continue
		}
		for _, location := range listMarkers(marker, path) {
			if slices.Contains(met, marker) {
				break
			}
			if exists, err := registry.Exists(ctx, location); err != nil {
				return nil, err
			} else if exists {
				met = append(met, marker)
			}
		}
	}
	return met, nil
}
