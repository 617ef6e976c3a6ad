package sample

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

type product struct {
	code, description string
	pence             int
}

// habits are the planted patterns: who buys the first product of one mostly buys the second.
var habits = [][2]product{
	{{"41010", "STONEWARE TEAPOT", 1450}, {"41020", "BRASS TEA STRAINER", 325}},
	{{"42010", "HERB SEED KIT", 595}, {"42020", "TERRACOTTA POT TRIO", 750}},
	{{"43010", "WAX SEAL STAMP", 680}, {"43020", "RED SEALING WAX", 210}},
}

// catalogue lists the other products, best sellers first. Their codes differ in the first four characters.
func catalogue(d dice) []product {
	var products []product
	for _, finish := range []string{"BLUE", "STRIPED", "FLORAL", "GREEN", "SPOTTED", "IVORY"} {
		for _, thing := range []string{
			"ENAMEL MUG", "LINEN APRON", "PAPER LANTERN", "PHOTO FRAME", "CAKE TIN", "POCKET NOTEBOOK",
			"DOOR MAT", "CUSHION COVER", "EGG CUP", "GIFT WRAP", "PICNIC RUG", `12" SERVING TRAY`,
		} {
			products = append(products, product{strconv.Itoa(30010 + 10*len(products)), finish + " " + thing, 5 * d.between(17, 190)})
		}
	}
	d.Shuffle(len(products), func(i, j int) { products[i], products[j] = products[j], products[i] })
	return products
}

// retail is a gift wholesaler's autumn, in a file for each month. Four lines are bad.
func retail(d dice) []*sheet {
	var months []*sheet
	products, invoice := catalogue(d), 700000
	for day := date(2025, time.September, 1); day.Month() < time.December; day = day.AddDate(0, 0, 1) {
		if day.Day() == 1 {
			months = append(months, newSheet(day.Format("retail/2006-01.csv"),
				"InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country"))
		}
		// Trade grows towards Christmas, and is slow at weekends.
		minutes := make([]int, d.between(10, 15)+(day.YearDay()-244)/8)
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			minutes = minutes[:len(minutes)*3/5]
		}
		for i := range minutes {
			minutes[i] = 7*60 + d.IntN(5*60) + d.IntN(7*60)
		}
		slices.Sort(minutes)
		for _, minute := range minutes {
			invoice++
			addInvoice(d, months[len(months)-1], strconv.Itoa(invoice), day.Add(time.Duration(minute)*time.Minute), basket(d, products))
		}
	}
	months[0].spoil(214, "Quantity", "six")
	months[1].spoil(87, "Quantity", "2 boxes")
	months[1].spoil(930, "InvoiceDate", "2025-10-32 11:05:00")
	months[2].spoil(412, "UnitPrice", "")
	return months
}

func basket(d dice, products []product) []product {
	var chosen []product
	if d.percent(7) {
		habit := pick(d, habits...)
		if chosen = append(chosen, habit[0]); d.percent(92) {
			chosen = append(chosen, habit[1])
		}
	} else if d.percent(6) {
		chosen = append(chosen, pick(d, habits...)[1])
	}
	for range 1 + d.skewed(pick(d, 4, 6, 8, 8, 26)) {
		if p := favour(d, products...); !slices.Contains(chosen, p) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

func addInvoice(d dice, s *sheet, number string, at time.Time, products []product) {
	buyer := d.skewed(1 + d.IntN(400))
	customer, country, sign := fmt.Sprintf("%d.0", 20001+buyer), "United Kingdom", 1
	if abroad := []string{"Germany", "France", "Germany", "Netherlands", "France", "Ireland", "Spain", "Norway"}; buyer%3 == 2 {
		country = abroad[buyer/3%len(abroad)]
	}
	switch {
	case d.percent(3):
		number, products, sign = "C"+number, products[:1], -1
	case country != "United Kingdom":
		products = append(products, product{"POST", "POSTAGE", 1500})
	case d.percent(8):
		customer = ""
	}
	for _, p := range products {
		quantity := 1
		if p.code != "POST" {
			quantity = sign * favour(d, 6, 12, 2, 4, 1, 24, 48)
		}
		s.add(number, p.code, p.description, strconv.Itoa(quantity), at.Format(time.DateTime), money(p.pence), customer, country)
	}
}
