package sample

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// provider is how one supplier of feeds writes a car.
type provider struct {
	header, separator, day string
	fresh, used            string
	// extras is set if the feed has the last four columns of provider1.
	extras bool
}

var providers = []provider{
	{
		header: "Dealer ID,VIN,Stock,Type,Miles,Year,Make,Model,Trim,ModelNumber,MSRP,Invoice,DateInStock,ExteriorColor,ExteriorColorCode," +
			"InteriorColor,InteriorColorCode,Transmission,OptionCode,OptionDescription,ImageList,Body,Drivetrain,AdditionalSpecs,Certified",
		separator: ",", day: "1/2/2006", fresh: "New", used: "Used", extras: true,
	},
	{
		header: "DealerId,VIN,Stock #,New/Used,Mileage,Year,Make,Model,Trim,Model Code,MSRP,Invoice,Inventory Date,Exterior Color," +
			"Exterior Color Code,Interior Color,Interior Color Code,Transmission,Option Codes,Options,Photos",
		separator: "|", day: "01/02/2006", fresh: "N", used: "U",
	},
}

type model struct {
	brand, name, body string
	dollars           int
}

var models = []model{
	{"Subaru", "Outback", "Wagon", 31000}, {"Kia", "Sportage", "SUV", 28500}, {"Chevrolet", "Silverado", "Pickup", 44000},
	{"Nissan", "Altima", "Sedan", 27000}, {"Volvo", "XC60", "SUV", 49500}, {"Škoda", "Octavia", "Hatchback", 26000},
}

// coded is a colour or an option.
type coded struct{ code, name string }

var (
	paints  = []coded{{"001", "Glacier White"}, {"0K2", "Graphite"}, {"3R7", "Brick Red"}, {"5B1", "Harbour Blue"}}
	cabins  = []coded{{"10", "Charcoal"}, {"22", "Sand"}}
	options = []coded{{"AC2", "Dual-zone climate"}, {"W19", `19" wheels`}, {"SR1", "Sunroof"}, {"CC4", "Adaptive cruise"}}
)

// CarNightCount is the number of nights for which there are dealer feeds.
const CarNightCount = 4

// The dealerships whose feeds have an incident.
const (
	// lateDealer's feed of night 2 arrives on night 4.
	lateDealer = 3
	// heldDealer's feed of night 4 lacks most of its cars.
	heldDealer = 6
	// silentDealer sends one feed, a week before night 1.
	silentDealer = 12
)

// buildCarNights returns the feeds that arrive on each night, from twelve dealerships that alternate between
// the two providers. Three cars are invalid in every feed.
func buildCarNights(d dice) (nights [CarNightCount][]*sheet) {
	var stocks []*sheet
	for dealer := 1; dealer <= 12; dealer++ {
		n := (dealer - 1) % len(providers)
		stock := newSheet(fmt.Sprintf("provider%d/dealership%d.csv", n+1, dealer), providers[n].header)
		for serial := range d.between(25, 70) {
			stock.add(providers[n].car(d, dealer, serial)...)
		}
		stocks = append(stocks, stock)
	}
	stocks[1].spoil(14, "VIN", "")
	stocks[4].spoil(9, "VIN", "4S4BTO7C1R3105007")
	stocks[6].spoil(21, "Miles", "call us")

	for night := range nights {
		for index, stock := range stocks {
			dealer, feedDate, arrivalNight := index+1, date(2025, time.December, 8+night), night
			if night > 0 {
				providers[index%len(providers)].updateStock(d, stock, dealer, night, feedDate)
			}
			rows := stock.rows
			switch {
			case dealer == silentDealer && night > 0:
				continue
			case dealer == silentDealer:
				feedDate = feedDate.AddDate(0, 0, -7)
			case dealer == lateDealer && night == 1:
				arrivalNight = 3
			case dealer == heldDealer && night == 3:
				rows = rows[:6]
			}
			feed := &sheet{path: path.Join("cars", feedDate.Format(time.DateOnly), stock.path)}
			for _, row := range rows {
				feed.add(slices.Clone(row)...)
			}
			nights[arrivalNight] = append(nights[arrivalNight], feed)
		}
	}
	return nights
}

// The indexes of the columns that updateStock writes, which are the same for both providers.
const priceIndex, entryDateIndex = 10, 12

// updateStock applies one day of trade: it cuts the prices of the first car and of a random one, sells one and adds one.
func (p provider) updateStock(d dice, stock *sheet, dealer, night int, day time.Time) {
	// The rows after the invalid ones, which keep their lines.
	pickRowIndex := func() int { return d.between(21, len(stock.rows)-1) }
	for _, row := range [][]string{stock.rows[1], stock.rows[pickRowIndex()]} {
		price, _ := strconv.Atoi(row[priceIndex]) // car wrote it with Itoa
		row[priceIndex] = strconv.Itoa(price - 100*d.between(2, 9))
	}
	soldIndex, arrival := pickRowIndex(), p.car(d, dealer, 70+night)
	arrival[entryDateIndex] = day.Format(p.day)
	stock.rows = append(slices.Delete(stock.rows, soldIndex, soldIndex+1), arrival)
}

func (p provider) car(d dice, dealer, serial int) []string {
	m, paint, cabin := favour(d, models...), favour(d, paints...), pick(d, cabins...)
	condition, miles, age := p.fresh, d.between(3, 40), 0
	if d.percent(45) {
		age = d.between(1, 7)
		condition, miles = p.used, age*d.between(6000, 14000)
	}
	price := (m.dollars + 250*d.IntN(24)) * (100 - 8*age) / 100
	vin := make([]byte, 11)
	for i := range vin {
		vin[i] = pick(d, []byte("0123456789ABCDEFGHJKLMNPRSTUVWXYZ")...)
	}
	var codes, names, photos []string
	for _, option := range options {
		if d.percent(50) {
			codes, names = append(codes, option.code), append(names, option.name)
		}
	}
	for n := range d.IntN(3) {
		photos = append(photos, fmt.Sprintf("https://example.com/%d/%d-%d.jpg", dealer, serial, n+1))
	}
	cells := []string{
		fmt.Sprintf("D%03d", dealer), fmt.Sprintf("%s%03d%03d", vin, dealer, serial), fmt.Sprintf("%05d", 100*dealer+serial),
		condition, strconv.Itoa(miles), strconv.Itoa(2025 - age), m.brand, m.name, pick(d, "Base", "Sport", "Touring"),
		fmt.Sprintf("%04d", d.IntN(2000)), strconv.Itoa(price), strconv.Itoa(price * 93 / 100),
		date(2025, time.November, 30-d.skewed(270)).Format(p.day), paint.name, paint.code, cabin.name, cabin.code,
		favour(d, "Automatic", "CVT", "Manual"), strings.Join(codes, p.separator), strings.Join(names, p.separator), strings.Join(photos, p.separator),
	}
	if !p.extras {
		return cells
	}
	specs, certified := "", "No"
	if age > 0 && d.percent(40) {
		specs, certified = "Serviced here, two keys", "Yes"
	}
	return append(cells, m.body, pick(d, "AWD", "FWD"), specs, certified)
}
