package infer

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/waybill-etl/waybill/pipeline"
)

var kindNames = [...]string{isNumber: "numbers", isDateTime: "dates", isBoolean: "yes or no", isInterval: "durations", isList: "lists", isPercent: "percentages"}

// resolveTypes gives a column a type only if each sender's values read as that type by that sender's own conventions.
func (t *table) resolveTypes(o Options) {
	columns, kinds := t.columns[len(t.placeholders):], map[*column]trait{}
	for _, c := range columns {
		kinds[c] = c.resolveKind(o)
	}
	types := map[*column]pipeline.Type{}
	for _, s := range t.senders {
		var dates, numbers []senderColumnProfile
		for _, c := range columns {
			own := s.mergeProfiles(c)
			switch kind := kinds[c]; {
			case kind == isDateTime && !s.canReadDates(own, o):
			case kind == isDateTime:
				dates = append(dates, own)
			case kind == isNumber, kind == isPercent:
				numbers = append(numbers, own)
			}
		}
		s.dateOrder = dateOrderSetting.resolve(s, dates, string(o.DateOrder), len(t.senders) > 1)
		s.decimal = decimalSetting.resolve(s, numbers, string(o.Decimal), len(t.senders) > 1)
		for _, own := range numbers {
			if own.traits.has(notWholeByDot) && !s.reversed[own.column] || own.traits.has(notWholeByComma) && s.reversed[own.column] {
				types[own.column] = pipeline.Decimal
			}
		}
	}
	for _, c := range columns {
		if c.Type = pipeline.Text; kinds[c] == isText || c.remark != "" {
			continue
		}
		c.assignType(kinds[c], types[c] == pipeline.Decimal, o)
	}
}

// senderColumnProfile is what one sender's values of a column show.
type senderColumnProfile struct {
	profile
	column *column
}

func (s *sender) mergeProfiles(c *column) senderColumnProfile {
	merged := senderColumnProfile{column: c}
	for _, in := range s.inputs {
		if f := in.fieldOf[c]; f != nil {
			merged.merge(&f.profile)
		}
	}
	return merged
}

// canReadDates sets the sender's language if the dates need one. If it returns false, it has set the column's remark.
func (s *sender) canReadDates(own senderColumnProfile, o Options) bool {
	if own.traits.has(yearLastOrFirst) && !own.traits.has(yearLast) && o.DateOrder == "" {
		text := own.examples[yearLastOrFirst].text
		own.column.remark = fmt.Sprintf("text, since %s could have its year first or last; for first, write type: date and format: YY%sMM%[2]sDD; for last, give init --date-order dmy or mdy",
			quote(text), text[2:3])
		return false
	}
	if own.unfitLanguages == 0 {
		return true
	}
	index := bits.TrailingZeros16(^(own.unfitLanguages | s.unfitLanguages))
	if index >= len(languages) {
		own.column.remark = "text, since its month names are in several languages"
		return false
	}
	s.language, s.unfitLanguages = languages[index], s.unfitLanguages|own.unfitLanguages
	return true
}

// resolveKind returns the kind that all values share, or isText with a remark on why.
func (c *column) resolveKind(o Options) trait {
	kind, total := c.findCommonestKind(), int64(0)
	for _, count := range c.kindCounts {
		total += count
	}
	misfitCount := total - c.kindCounts[kind]
	switch {
	case total == 0:
	case c.traits.has(padded):
		c.remark = fmt.Sprintf("text, so that %s keeps its zeros", quote(c.examples[padded].text))
	case kind == isText, misfitCount > maxMisfits, kind == isBoolean && (!c.traits.has(yes) || !c.traits.has(no)):
	case misfitCount > 0:
		c.remark = fmt.Sprintf("%s, but for %s such as %s", kindNames[kind], formatCount(misfitCount, "value"), c.findFirstExampleExcept(kind))
	case (kind == isNumber || kind == isDateTime) && namesCode(c.Name):
		c.remark = "text, since a code may start with a zero"
	case len(c.currencies) > 1:
		c.remark = "text, since it mixes the currencies " + strings.Join(c.currencies, " and ")
	case c.traits.has(zoned) && c.traits.has(unzoned) && o.Timezone == "":
		c.remark = fmt.Sprintf("text, since %s has a zone and %s has none; to read times, give init --timezone", c.examples[zoned], c.examples[unzoned])
	default:
		return kind
	}
	return isText
}

func (c *column) assignType(kind trait, hasFraction bool, o Options) {
	switch {
	case kind == isBoolean:
		c.Type = pipeline.Boolean
	case kind == isInterval:
		c.Type = pipeline.Interval
	case kind == isList:
		c.Type = pipeline.List
	case kind == isPercent:
		c.Type, c.Format, c.remark = pipeline.Decimal, percentFormat, "a fraction: "+quote(c.findFirstExample().text)+" is divided by 100"
	case c.traits.has(zoned), c.traits.has(hasClock) && o.Timezone != "":
		c.Type = pipeline.TimestampTZ
	case c.traits.has(hasClock):
		c.Type, c.remark = pipeline.Timestamp, quote(c.examples[hasClock].text)+" has no zone; for timestamptz, give init --timezone"
	case kind == isDateTime:
		c.Type = pipeline.Date
	case hasFraction, len(c.currencies) > 0, namesMoney(c.Name):
		c.Type = pipeline.Decimal
	default:
		c.Type = pipeline.Integer
	}
	for index, marker := range nullMarkers {
		if c.hasMarker[index] {
			c.Nulls = append(c.Nulls, marker)
		}
	}
}

func formatCount[Count int | int64](count Count, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
