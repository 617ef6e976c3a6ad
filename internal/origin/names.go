package origin

import (
	"slices"
	"strings"
)

// IsIgnored reports whether relativePath has a segment that is hidden, a lock file, an unfinished upload,
// or the uncommitted output or bookkeeping of a Spark job.
func IsIgnored(relativePath string) bool {
	for name := range strings.SplitSeq(strings.ToLower(relativePath), "/") {
		isHidden := strings.HasPrefix(name, ".") && name != "." && name != ".."
		isSparkFile := slices.Contains([]string{"_temporary", "_spark_metadata", "_success", "_metadata", "_common_metadata"}, name) ||
			strings.HasPrefix(name, "_committed_") || strings.HasPrefix(name, "_started_")
		if isHidden || isSparkFile || name == "__macosx" || strings.HasPrefix(name, "~$") ||
			strings.HasSuffix(name, ".part") || strings.HasSuffix(name, ".filepart") || strings.HasSuffix(name, ".tmp") {
			return true
		}
	}
	return false
}

// SortObjects puts objects in the natural order of their paths, and then of their members.
func SortObjects(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int {
		if a.Path == b.Path {
			return CompareNatural(a.Member, b.Member)
		}
		return CompareNatural(a.Path, b.Path)
	})
}
