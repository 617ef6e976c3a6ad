package infer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/pipeline"
)

var globCharacters = regexp.MustCompile(`[*?\[\]{}\\]`)

// escapeGlob returns a pattern for name. Bytes that YAML cannot hold become a wildcard.
func escapeGlob(name string) string {
	return strings.ToValidUTF8(globCharacters.ReplaceAllString(name, `\$0`), "*")
}

var (
	numberRun = regexp.MustCompile(`[0-9]+(?:[-_.:][0-9]+)*`)
	// serialNumber is a number that is not a short part of a word, as in utf8.
	serialNumber = regexp.MustCompile(`(?:(^|[^\pL0-9])[0-9]+|[0-9]{4,})(?:[-_.:][0-9]+)*`)
	// serialSuffix is the number or other non-letters at the end of a name.
	serialSuffix = regexp.MustCompile(`[^\pL\pM\x00]+$`)
)

// formatLiteral returns a pattern for text with any date and any numbers.
func formatLiteral(text string) string {
	text = serialNumber.ReplaceAllString(escapeGlob(text), "${1}[0-9]*")
	return strings.ReplaceAll(text, dateMark, "{"+pipeline.AsOf+"}")
}

// buildPattern returns a pattern for the input and its successors. formatSpan writes each of its placeholders.
func (in *input) buildPattern(formatSpan func(span) string) string {
	return strings.Join(append(in.buildDirectoryPatterns(formatSpan), in.buildNamePattern(formatSpan)), "/")
}

func (in *input) findSpan(segment int) (span, bool) {
	if index := slices.IndexFunc(in.spans, func(s span) bool { return s.segment == segment }); index >= 0 {
		return in.spans[index], true
	}
	return span{}, false
}

func (in *input) buildDirectoryPatterns(formatSpan func(span) string) (segments []string) {
	for i, name := range in.path.directories {
		switch s, isPlaceholder := in.findSpan(i); {
		case isPlaceholder:
			segments = append(segments, escapeGlob(name[:s.start])+formatSpan(s)+escapeGlob(name[s.end:]))
		case i == 0:
		case in.path.isPeriod(i), strings.Contains(name, dateMark):
			segments = append(segments, formatLiteral(name))
		default:
			segments = append(segments, escapeGlob(name))
		}
	}
	return segments
}

func (in *input) buildNamePattern(formatSpan func(span) string) string {
	stem, extension := in.path.stem, strings.ToLower(escapeGlob(in.path.extension))
	s, isPlaceholder := in.findSpan(len(in.path.directories))
	if !isPlaceholder {
		// Some senders repeat their directory's name.
		for _, directory := range in.spans {
			if before, after, found := strings.Cut(stem, in.values[directory.column]); found && !directory.isPartition && !endsInWord(before) && !startsWithWord(after) {
				return formatLiteral(before) + formatSpan(directory) + formatLiteral(serialSuffix.ReplaceAllString(after, "")) + "*" + extension
			}
		}
		return formatLiteral(trimSerial(stem)) + "*" + extension
	}
	// Without a literal or a date after it, a placeholder before * would match one character.
	suffix := formatLiteral(stem[s.end:])
	if strings.HasSuffix(stem[s.end:], dateMark) {
		suffix += "*"
	}
	return formatLiteral(stem[:s.start]) + formatSpan(s) + suffix + extension
}

func endsInWord(text string) bool     { return text != "" && nameWord.MatchString(text[len(text)-1:]) }
func startsWithWord(text string) bool { return text != "" && nameWord.MatchString(text[:1]) }

func formatPlaceholder(s span) string {
	if s.isPartition {
		return "*"
	}
	return "{" + s.column.Name + "}"
}

func (in *input) formatSpanValue(s span) string { return escapeGlob(in.values[s.column]) }

// listPatterns returns few patterns that select all inputs and give each its own placeholder values.
func listPatterns(inputs []*input, build func(*input) string) []string {
	patterns := listDistinct(mapSlice(inputs, build))
	// The first match decides, so the more specific pattern comes first.
	slices.SortStableFunc(patterns, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(b, "/"), strings.Count(a, "/")), cmp.Compare(len(b), len(a)))
	})
	// Beyond this number, the quadratic search for redundant patterns is too slow.
	const maxReducedPatterns = 100
	for i := 0; i < len(patterns) && len(patterns) <= maxReducedPatterns; i++ {
		if rest := slices.Delete(slices.Clone(patterns), i, i+1); len(rest) > 0 && describesAll(rest, inputs) {
			patterns, i = rest, i-1
		}
	}
	return patterns
}

func describesAll(patterns []string, inputs []*input) bool {
	matcher := match.New(&pipeline.Table{Files: patterns})
	return !slices.ContainsFunc(inputs, func(in *input) bool {
		found := matcher.MatchPath(toMatchPath(in.Object))
		return !matcher.Selects(toMatchPath(in.Object)) || found.HasDatePlaceholder != in.path.isDated() ||
			slices.ContainsFunc(in.spans, func(s span) bool {
				value, isCaptured := found.Values[s.column.Name]
				return isCaptured && value != in.values[s.column]
			})
	})
}

func toMatchPath(object origin.Object) match.Path {
	return match.Path{Root: object.Root, File: object.Path, Member: object.Member}
}

// selectsAny reports whether one of the patterns matches one of the inputs.
func selectsAny(patterns []string, inputs []*input) bool {
	return slices.ContainsFunc(patterns, func(text string) bool {
		compiled, err := pattern.Compile(text)
		return err == nil && slices.ContainsFunc(inputs, func(in *input) bool {
			_, matches := compiled.MatchFile(in.Path, in.Member)
			return matches
		})
	})
}

// buildExactPattern returns a pattern that matches the input's file, and none of others.
func (in *input) buildExactPattern(others []*input) string {
	if relative := escapeGlob(in.path.relative); !selectsAny([]string{relative}, others) {
		return relative
	}
	return escapeGlob(strings.TrimSuffix(in.Path+"/"+in.Member, "/"))
}

// choosePatterns sets the table's files, and excludes those of the other inputs that these match.
func (t *table) choosePatterns(all []*input) {
	t.files = listPatterns(t.inputs, func(in *input) string { return in.buildPattern(formatPlaceholder) })
	locations, series := map[string]bool{}, map[string]bool{}
	getSeries := func(in *input) string { return in.path.joinNamedDirectories() + "/" + in.path.getSubject() }
	for _, in := range t.inputs {
		locations[in.Location()], series[getSeries(in)] = true, true
	}
	matcher := match.New(&pipeline.Table{Files: t.files})
	for _, other := range all {
		if path := toMatchPath(other.Object); locations[other.Location()] || !matcher.Selects(path) || matcher.IsExcluded(path) {
			continue
		}
		// A faulty delivery is held and not excluded, so that its correction loads. In a replace table it would fail the run.
		if other.failure != nil && t.mode != pipeline.Replace && (series[getSeries(other)] || len(t.placeholders) > 0 && other.path.isDated()) {
			other.isHeld = true
			continue
		}
		excluded := other.buildPattern(other.formatSpanValue)
		if other.failure != nil || selectsAny([]string{excluded}, t.inputs) {
			excluded = other.buildExactPattern(t.inputs)
		}
		t.exclude = append(t.exclude, excluded)
		matcher = match.New(&pipeline.Table{Files: t.files, Exclude: t.exclude})
	}
}
