package pattern

import (
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/format"
)

// dateForm is a spelling of a date that is recognised without an explicit format.
type dateForm struct {
	tokens []format.Token
	// isOrderDependent says that the day and the month may be the other way round.
	isOrderDependent bool
}

// In these formats, two letters are exactly two digits, and ~ is one of the given separators throughout.
var (
	dateForms = slices.Concat(
		compileDateForms(false, "-_.", "YYYY~M~D"),
		compileDateForms(true, "-_.", "D~M~YYYY"),
		compileDateForms(false, "", "YYYYMMDD", "YYYY MM DD", "YYYY/M/D/", "[year]=YYYY/[month]=M/[day]=D/"),
		compileDateForms(true, "", "DDMMYYYY", "DD MM YYYY"),
		compileDateForms(false, "-_. ", "D~MMM~YYYY", "MMM~D~YYYY", "YYYY~MMM~D", "MMMD~YYYY"),
		compileDateForms(false, "", "DMMMYYYY", "MMMDDYYYY", "YYYYMMMDD", "MMM D, YYYY", "MMM D,YYYY", "D. MMM YYYY", "D MMM, YYYY"),
	)
	// timeForms follow a date. Four digits after a separator other than T are
	// absent: they may be a part number or a store number.
	timeForms = slices.Concat(
		compileFormats("T_- .", "~h.mm.ss A", "~h.mm A", "~h-mm-ss A", "~h_mm_ss A", "~h:mm:ss A", "~h:mm A", "~h-mm-ss_A", "~h_mm_ss_A"),
		compileFormats("T_- .", "~HHmmss", "~H:mm:ss", "~HH-mm-ss", "~HH.mm.ss", "~HH_mm_ss", "~H:mm", "~HH[h]mm"),
		compileFormats("T_ ", "~HH-mm", "~HH.mm"),
		compileFormats("", "THHmm", "THH_mm", "_THHmmss", "HHmmssSSS", "HHmmss", "HHmm"),
	)
)

func compileDateForms(isOrderDependent bool, separators string, formats ...string) []dateForm {
	var forms []dateForm
	for _, tokens := range compileFormats(separators, formats...) {
		forms = append(forms, dateForm{tokens, isOrderDependent})
	}
	return forms
}

func compileFormats(separators string, formats ...string) [][]format.Token {
	var compiled [][]format.Token
	for _, text := range formats {
		for i := range max(1, len(separators)) {
			tokens, err := format.Tokenize(strings.ReplaceAll(text, "~", separators[i:min(i+1, len(separators))]))
			if err != nil {
				panic(err) // the formats are constants
			}
			for j, t := range tokens {
				tokens[j].Fixed = len(t.Text) > 1
			}
			compiled = append(compiled, tokens)
		}
	}
	return compiled
}

// scanDate reads a date in any known form at offset. If a time of day follows
// it, longest includes that, and dateOnly is the date without it.
func scanDate(text string, offset int) (longest, dateOnly Date) {
	if !canStartDate(text, offset) {
		return Date{}, Date{}
	}
	for _, form := range dateForms {
		s := dateScanner{text: text, offset: offset}
		if !s.scanFormat(form.tokens) {
			continue
		}
		if text[s.offset-1] == '/' {
			// A date in directories consists of whole segments.
			if s.offset--; offset > 0 && text[offset-1] != '/' && text[offset-1] != '=' {
				continue
			}
		}
		if !isDigitAt(text, s.offset) {
			dateOnly = s.buildDate(offset, form.isOrderDependent)
		}
		if s.scanTime() {
			if longest = s.buildDate(offset, form.isOrderDependent); longest.Text != "" {
				return longest, dateOnly
			}
		}
		if dateOnly.Text != "" {
			break
		}
	}
	return dateOnly, Date{}
}

// canStartDate rules out the inside of a number or a word, and the digit of a label such as Q1 or v2.
func canStartDate(text string, offset int) bool {
	if isDigitAt(text, offset) {
		return !isDigitAt(text, offset-1) && (!isLetterAt(text, offset-1) || isDigitAt(text, offset+1))
	}
	if !isLetterAt(text, offset) || isLetterAt(text, offset-1) {
		return false
	}
	s := dateScanner{text: text, offset: offset}
	return s.scanLiteral("year=") || s.scanName(monthNames) > 0
}

// scanTime reads a time of day in any known form, with its fraction and zone.
func (s *dateScanner) scanTime() bool {
	for _, tokens := range timeForms {
		timed := *s
		if !timed.scanFormat(tokens) || isDigitAt(s.text, timed.offset) || !timed.isTimeValid() {
			continue
		}
		switch last := tokens[len(tokens)-1].Part; {
		case last == format.Minute && isDigitAt(s.text, timed.offset+1) && s.text[timed.offset] == s.text[timed.offset-3]:
			continue // a third number follows, as in the second date of 01.11.2026_02.11.2026
		case last == format.Second && strings.HasPrefix(s.text[timed.offset:], ".") && countDigits(s.text[timed.offset+1:]) >= 3:
			timed.offset++
			timed.scanFraction(0)
		}
		timed.scanZone(false)
		*s = timed
		return true
	}
	return false
}

// scanFormattedDate reads a date in an explicit format at offset.
func scanFormattedDate(text string, offset int, tokens []format.Token) Date {
	startsInsideNumber := tokens[0].Part.Numeric() && !tokens[0].Fixed && isDigitAt(text, offset-1)
	s := dateScanner{text: text, offset: offset, day: 1}
	if startsInsideNumber || !s.scanFormat(tokens) || !s.isTimeValid() {
		return Date{}
	}
	return s.buildDate(offset, false)
}
