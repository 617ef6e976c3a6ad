package cell

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/waybill-etl/waybill/pipeline"
)

// calendarNames are the lower-case names of a language, without diacritics. The names of one month are separated by /.
type calendarNames struct{ months, weekdays string }

var languages = map[pipeline.Language]calendarNames{
	"da": {"januar februar marts april maj juni juli august september oktober november december", "mandag tirsdag onsdag torsdag fredag lørdag søndag"},
	"de": {"januar/janner februar/feber marz/maerz/mrz april mai juni juli august september oktober november dezember",
		"montag dienstag mittwoch donnerstag freitag samstag sonnabend sonntag"},
	"es": {"enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre noviembre diciembre", "lunes martes miercoles jueves viernes sabado domingo"},
	"fr": {"janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre", "lundi mardi mercredi jeudi vendredi samedi dimanche"},
	"it": {"gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre", "lunedi martedi mercoledi giovedi venerdi sabato domenica"},
	"nl": {"januari februari maart/mrt april mei juni juli augustus september oktober november december", "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag"},
	"no": {"januar februar mars april mai juni juli august september oktober november desember", "mandag tirsdag onsdag torsdag fredag lørdag søndag"},
	"pl": {"styczen/stycznia luty/lutego marzec/marca kwiecien/kwietnia maja czerwiec/czerwca lipiec/lipca sierpien/sierpnia wrzesien/wrzesnia pazdziernika listopada grudzien/grudnia",
		"poniedziałek wtorek sroda czwartek piatek sobota niedziela"},
	"pt": {"janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
		"segunda-feira terca-feira quarta-feira quinta-feira sexta-feira sabado domingo"},
	"sv": {"januari februari mars april maj juni juli augusti september oktober november december", "mandag tisdag onsdag torsdag fredag lordag sondag"},
}

var (
	// wordPattern matches a word, with the dot of an abbreviation if a space follows.
	wordPattern = regexp.MustCompile(`[\pL\pM]+(?:-feira)?(?:\.,? )?`)
	// fillerPattern matches the words in "3 de marzo de 2026" and "1er mars" that have no value.
	fillerPattern = regexp.MustCompile(`(?i) del?\b|(\d)(?:er\b|\.?º)`)
)

// translateDate replaces the names of months and weekdays in text by English ones.
func (n calendarNames) translateDate(text string) string {
	text = fillerPattern.ReplaceAllString(text, "$1")
	words := wordPattern.FindAllStringIndex(text, -1)
	var translated strings.Builder
	end := 0
	for i, span := range words {
		word := strings.TrimRight(text[span[0]:span[1]], "., ")
		folded, english := foldName(word), ""
		if month := n.findMonth(folded); month > 0 {
			english = month.String()[:3]
		}
		// In Spanish, "mar" is Tuesday if a month follows. A weekday is never compared with the date.
		isWeekday := i == 0 && span[0] == 0 && len(folded) > 1 && strings.Contains(" "+n.weekdays, " "+folded)
		if isWeekday && (english == "" || len(words) > 1 && n.findMonth(foldName(strings.TrimRight(text[words[1][0]:words[1][1]], "., "))) > 0) {
			english = "Mon"
		}
		if english != "" {
			translated.WriteString(text[end:span[0]] + english + strings.TrimPrefix(text[span[0]+len(word):span[1]], "."))
			end = span[1]
		}
	}
	return translated.String() + text[end:]
}

// findMonth returns the one month whose name starts with prefix, which has three or more letters, or 0.
func (n calendarNames) findMonth(prefix string) (found time.Month) {
	for i, names := range strings.Fields(n.months) {
		if len(prefix) < 3 || !slices.ContainsFunc(strings.Split(names, "/"), func(name string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if found != 0 {
			return 0
		}
		found = time.Month(i + 1)
	}
	return found
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(name))
}

// foreignMonthPrefixes has the names of the months in all languages, and their prefixes of three or more letters.
var foreignMonthPrefixes = sync.OnceValue(func() map[string]bool {
	prefixes := map[string]bool{}
	for _, names := range languages {
		for name := range strings.FieldsSeq(strings.ReplaceAll(names.months, "/", " ")) {
			for length := 3; length <= len(name); length++ {
				prefixes[name[:length]] = true
			}
		}
	}
	return prefixes
})

// hasForeignMonthName reports whether text has a digit, and a month's name that is not English.
func hasForeignMonthName(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.ContainsFunc(text, unicode.IsDigit) && slices.ContainsFunc(words, func(word string) bool {
		s := scanner(word)
		return foreignMonthPrefixes()[foldName(word)] && (!s.monthName(&civil{}) || !s.done())
	})
}

// translate is calendarNames.translateDate with a cache, since dates repeat.
func (p *Parser) translate(text string) string {
	const maxCachedDates = 4096
	translated, isCached := p.translations[text]
	if !isCached {
		if len(p.translations) == maxCachedDates {
			clear(p.translations)
		}
		// text shares memory with its record.
		text = strings.Clone(text)
		translated = p.names.translateDate(text)
		p.translations[text] = translated
	}
	return translated
}
