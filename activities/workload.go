package activities

import (
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/load"
)

// MaxChunkActivities bounds a run's history and its payloads. It limits the Fetch activities of one round, and
// likewise its Validate and Archive activities, apart from one for each table.
const MaxChunkActivities = 500

// maxLabelLength is in bytes.
const maxLabelLength = 100

// Workload is the activities that follow an Extract. It has one label for each.
type Workload struct {
	load.Extracted
	// ChunksPerActivity is 0 if each activity has one chunk or batch, as in most runs.
	ChunksPerActivity int `json:"chunks_per_activity,omitempty"`
	// ChunkCounts is set if ChunksPerActivity is. It has the number of chunks by table, and under "" that of
	// Fetches or of Archives, which are never both set.
	ChunkCounts map[string]int `json:"chunk_counts,omitempty"`
}

// NewWorkload groups consecutive chunks if there are more than MaxChunkActivities.
func NewWorkload(extracted load.Extracted) Workload {
	totalCount := len(extracted.Fetches) + len(extracted.Archives)
	for _, work := range extracted.Tables {
		totalCount += len(work.Chunks)
	}
	w := Workload{Extracted: extracted}
	if totalCount > MaxChunkActivities {
		w.ChunksPerActivity, w.ChunkCounts = (totalCount+MaxChunkActivities-1)/MaxChunkActivities, map[string]int{}
	}
	groupLabels := func(table string, labels []string) (grouped []string) {
		if w.ChunkCounts != nil && len(labels) > 0 {
			w.ChunkCounts[table] = len(labels)
		}
		for group := range slices.Chunk(labels, max(w.ChunksPerActivity, 1)) {
			grouped = append(grouped, strings.ToValidUTF8(group[0][:min(len(group[0]), maxLabelLength)], ""))
		}
		return grouped
	}
	w.Fetches, w.Archives, w.Tables = groupLabels("", extracted.Fetches), groupLabels("", extracted.Archives), slices.Clone(extracted.Tables)
	for i, work := range w.Tables {
		w.Tables[i].Chunks = groupLabels(work.Table, work.Chunks)
	}
	return w
}
