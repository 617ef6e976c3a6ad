package infer

import (
	"slices"
	"strings"
)

// What a column's name says about it, beyond what its values show today.
var (
	// numberWords end a name without saying what it identifies.
	numberWords = strings.Fields("id no nr num number key ref reference uuid guid")
	// Both of these are codes, but only the first sort identifies a row.
	articleWords = strings.Fields("code sku ean upc gtin isbn barcode iban ssn vin artikelnummer")
	contactWords = strings.Fields("zip zipcode postcode postal plz phone telephone tel mobile fax ip version")
	moneyWords   = strings.Fields("price amount total subtotal cost fee revenue salary balance tax vat discount")
	// lineWords and periodWords distinguish the rows of one parent.
	lineWords   = strings.Fields("line seq sequence position pos index")
	periodWords = strings.Fields("date day week month year")
)

// What the name of a file or directory says about its rows. Nouns are in the singular.
var (
	// eventWords name rows that accumulate, and listWords rows that are the current state of things.
	eventWords = strings.Fields(`order sale transaction txn payment invoice receipt shipment delivery return refund booking purchase
		event log movement transfer statement ticket visit reading usage charge po bestellung bestellungen commande pedido`)
	listWords = strings.Fields(`price pricelist stock inventory catalog catalogue product article item customer supplier vendor
		employee member account rate tariff preise preisliste bestand tarif`)
	// genericWords may stand beside such a noun, and say nothing by themselves.
	genericWords = strings.Fields("list data master dim tbl export report file extract output dump book sheet")
	// versionWords distinguish the files of one sender.
	versionWords = strings.Fields(`part page chunk batch v rev version copy old new final latest corrected correction fixed updated
		snappy c q w jan feb mar apr may jun jul aug sep sept oct nov dec
		january february march april june july august september october november december`)
	archiveWords = strings.Fields("archive archived old processed done backup")
)

// headerTranslations maps the loose form of a common header to its meaning.
var headerTranslations = func() map[string]string {
	translations := map[string]string{}
	for meaning, headers := range map[string]string{
		"sku":         "artikel artikelnr artikelnummer artnr article articleno articlenumber itemno itemnumber itemcode productcode partno partnumber",
		"price":       "preis prix precio prezzo prijs preço pris cena",
		"quantity":    "qty menge anzahl quantité qté cantidad quantità aantal",
		"description": "bezeichnung beschreibung désignation libellé descripción descrizione omschrijving",
		"date":        "datum fecha",
		"currency":    "währung devise moneda valuta",
		"amount":      "betrag montant importe importo bedrag",
	} {
		for header := range strings.FieldsSeq(meaning + " " + headers) {
			translations[header] = meaning
		}
	}
	return translations
}()

func isKnownHeader(key string) bool { return headerTranslations[key] != "" }

func translateHeader(key string) string {
	if isKnownHeader(key) {
		return headerTranslations[key]
	}
	return key
}

func splitWords(name string) []string { return strings.Split(name, "_") }

func lastWord(name string) string { return name[strings.LastIndexByte(name, '_')+1:] }

func hasWord(name string, among []string) bool {
	return slices.ContainsFunc(splitWords(name), func(word string) bool { return slices.Contains(among, word) })
}

// listForms returns a noun and its possible plurals.
func listForms(noun string) []string {
	return []string{noun, noun + "s", noun + "es", strings.TrimSuffix(noun, "y") + "ies"}
}

// findNoun returns the one of nouns of which word is a form, or "".
func findNoun(word string, nouns []string) string {
	for _, singular := range []string{word, strings.TrimSuffix(word, "s"), strings.TrimSuffix(word, "ies") + "y"} {
		if slices.Contains(nouns, singular) {
			return singular
		}
	}
	return ""
}

func isEventWord(word string) bool  { return findNoun(word, eventWords) != "" }
func isListWord(word string) bool   { return findNoun(word, listWords) != "" }
func isEntityWord(word string) bool { return isEventWord(word) || isListWord(word) }

// areDifferentEntities holds for the words of "orders" and "returns", but not for those of "orders" and "acme_order".
func areDifferentEntities(a, b []string) bool {
	listEntities := func(words []string) []string {
		nouns := mapSlice(words, func(word string) string { return findNoun(word, eventWords) + findNoun(word, listWords) })
		return slices.DeleteFunc(nouns, func(noun string) bool { return noun == "" })
	}
	a, b = listEntities(a), listEntities(b)
	return len(a) > 0 && len(b) > 0 && !slices.Equal(a, b)
}

func isGenericSubject(subject string) bool {
	return !slices.ContainsFunc(splitWords(subject), func(word string) bool { return word != "" && !slices.Contains(genericWords, word) })
}

// trimNumberWord returns phone for phone_number, and any other name as it is.
func trimNumberWord(name string) string {
	if last := lastWord(name); slices.Contains(numberWords, last) {
		return strings.TrimSuffix(name, "_"+last)
	}
	return name
}

func endsIn(name string, among []string) bool {
	return slices.Contains(among, lastWord(trimNumberWord(name)))
}

func namesCode(name string) bool { return endsIn(name, articleWords) || endsIn(name, contactWords) }
func namesMoney(name string) bool {
	return slices.Contains(moneyWords, translateHeader(lastWord(name)))
}
func namesPart(name string) bool { return endsIn(name, lineWords) || endsIn(name, periodWords) }

// isEventID holds for order_no and po_number_header.
func isEventID(name string) bool {
	words := splitWords(name)
	index := slices.IndexFunc(words, func(word string) bool { return slices.Contains(numberWords, word) })
	return index > 0 && isEventWord(words[index-1])
}

// namesIdentity holds for order_id and sku, but not for number_of_items or zip_code.
func namesIdentity(name string) bool {
	isCount := slices.Contains([]string{"no", "nr", "num", "number"}, splitWords(name)[0]) && strings.Contains(name, "_")
	return (hasWord(name, numberWords) && !isCount || endsIn(name, articleWords)) && !hasWord(name, contactWords)
}

// namesRowOf reports whether name is what one row of the table is called, as customer is for customers.
func namesRowOf(name, table string) bool {
	forms := listForms(name)
	return slices.Contains(forms, table) || hasWord(table, forms) && len(splitWords(table)) == 2 && hasWord(table, genericWords)
}
