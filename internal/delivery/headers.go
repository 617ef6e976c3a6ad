package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/pipeline"
)

// getHeader returns the header under which a delivery has a column.
func (d *Details) getHeader(column string) string { return cmp.Or(d.Headers[column], column) }

// HoldLostColumns holds each new delivery that lacks a column which its predecessor had or, without one,
// which every loaded file of its sender and layout has.
func (p *Plan) HoldLostColumns() {
	everMissing, latest := map[[2]string][]string{}, map[[2]string]*Entry{}
	for _, e := range p.Entries {
		if key := [2]string{e.Sender, e.Details.Layout}; e.Before.Status == Loaded && e.Details.Layout != "" {
			everMissing[key], latest[key] = append(everMissing[key], e.Details.Missing...), e
		}
	}
	last := map[string]*Entry{}
	for _, e := range p.Entries {
		if e.Before.Status == Loaded && e.Details.Layout != "" {
			last[e.Series] = e
		}
		key := [2]string{e.Sender, e.Details.Layout}
		if !e.IsNew() || !e.Read || !p.isLimited(e) || e.RenewedFrom != 0 || latest[key] == nil {
			continue
		}
		previous, missingBefore := latest[key], everMissing[key]
		if predecessor := last[e.Series]; predecessor != nil && predecessor.Details.Layout == e.Details.Layout {
			previous, missingBefore = predecessor, predecessor.Details.Missing
		}
		var lost []string
		for _, name := range e.Details.Missing {
			if !slices.Contains(missingBefore, name) {
				lost = append(lost, name+row.FormatHeaderSuffix(name, previous.Details.getHeader(name)))
			}
		}
		// A key that is absent has no value, unless a new key has replaced it.
		hasNewKey := slices.ContainsFunc(e.Details.SpareHeaders, func(name string) bool { return !slices.Contains(previous.Details.SpareHeaders, name) })
		if len(lost) > 0 && (hasNewKey || !e.Details.HasOptionalKeys) {
			e.HoldUnread(NewHold(LostColumns, "it has no header for %s, which it had before; name a renamed header in the column's from or its layout's headers, "+
				"and if the column is gone, run waybill accept or pass --force", strings.Join(lost, ", ")))
		}
	}
}

// HoldChangedHeaders holds each new delivery that gives a column from a header which the definition does not declare,
// and which has another meaning than in its predecessor or, without one, in its sender's last file.
func (p *Plan) HoldChangedHeaders(t *pipeline.Table) {
	inputs := t.Inputs()
	lastOfSeries, lastOfSender := map[[2]string]*Entry{}, map[[2]string]*Entry{}
	isEarlier := func(e *Entry) bool { return e.Before.Status == Loaded && e.Status == Loaded }
	for _, e := range slices.Concat(p.Select(isEarlier), p.Select((*Entry).IsNew)) {
		seriesKey, senderKey := [2]string{e.Series, e.Details.Layout}, [2]string{e.Sender, e.Details.Layout}
		previous := cmp.Or(lastOfSeries[seriesKey], lastOfSender[senderKey])
		if previous != nil && e.IsNew() && e.Read && p.isLimited(e) && e.RenewedFrom == 0 {
			if cause := describeHeaderChange(inputs, row.GetLayout(t, e.Details.Layout), e, previous); cause != "" {
				e.HoldUnread(NewHold(ChangedHeader, "%s; add the right header to the column's from or its layout's headers", cause))
				continue
			}
		}
		lastOfSeries[seriesKey], lastOfSender[senderKey] = e, e
	}
}

// describeHeaderChange returns "" if no column of e has changed its meaning since previous.
func describeHeaderChange(inputs []pipeline.Column, layout pipeline.Layout, e, previous *Entry) string {
	for _, column := range inputs {
		header, before := e.Details.getHeader(column.Name), previous.Details.getHeader(column.Name)
		switch {
		case header == before, slices.Contains(e.Details.Missing, column.Name), slices.Contains(previous.Details.Missing, column.Name):
		case slices.ContainsFunc(row.ListDeclaredHeaders(layout, column), func(declared string) bool { return row.IsSameHeader(declared, header) }):
		case row.HaveConflictingUnits(header, before):
			return fmt.Sprintf("its header %q has another unit than %q, from which %s gave %s", header, before, previous.Location, column.Name)
		case !row.IsSameHeader(header, before) && slices.Contains(previous.Details.SpareHeaders, header):
			return fmt.Sprintf("it lacks the header %q, from which %s gave %s, and %q was another column there", before, previous.Location, column.Name, header)
		case !row.IsSameHeader(header, before) && e.family() == previous.family() && e.Details.UnusedHeaderCount > previous.Details.UnusedHeaderCount:
			return fmt.Sprintf("it lacks the header %q, from which %s gave %s, and has other new headers besides %q", before, previous.Location, column.Name, header)
		}
	}
	return ""
}
