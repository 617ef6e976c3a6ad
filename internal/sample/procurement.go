package sample

import (
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// The last few orders are missing from the first export, so their lines are orphans.
const (
	orders     = 400
	lateOrders = 5
)

type purchase struct {
	item, classification string
	euros                int
}

var purchases = []purchase{
	{"Laptop, 14-inch", "IT hardware", 1400}, {"Pallet delivery", "Logistics", 420}, {"Copier paper, 20 reams", "Office supplies", 95},
	{"Design software, annual seat", "Software", 780}, {"Bearings, 40 mm", "Spare parts", 310}, {"Safety audit", "Professional services", 3600},
	{"Café supplies", "Catering", 160}, {"Forklift service", "Maintenance", 890},
}

// procurement is a year of purchasing. Two lines and one approval are bad, and three totals are wrong.
func procurement(d dice) []*sheet {
	late := newSheet("procurement-late/Order_header_list.csv", "Req,PO Number,Order Date,Status,Transmission Status,Total,Currency")
	lines := newSheet("procurement/Order_line_list.csv", "Line,PO Number (Header),Order Status (Header),Item,Line Total,Currency,"+
		"Account,Chart Of Accounts,Contract Number,ERP,Item Classification,Accounting Total Currency")
	approvals := newSheet("procurement/Approval_list.csv", approvalHeader)
	for order := range orders + lateOrders {
		number, requisition := strconv.Itoa(4500100001+order), strconv.Itoa(61001+order-order/50)
		day := date(2025, time.January, 6+order*355/(orders+lateOrders))
		status, currency, total := "Issued", "EUR", 0
		if d.percent(3) {
			status = "Cancelled"
		}
		if d.percent(20) {
			currency = favour(d, "USD", "GBP", "CHF")
		}
		for line := range d.between(1, 4) {
			p := favour(d, purchases...)
			cents := p.euros*d.between(60, 400) + d.IntN(100)
			total += cents
			lines.add(strconv.Itoa(line+1), number, status, p.item, grouped(cents), currency, fmt.Sprintf("CC-%04d", 10*d.between(1, 30)),
				"Operations", pick(d, "", "", "K-2207", "K-2431"), "ERP1", p.classification, "EUR")
		}
		if order%150 == 40 {
			total += 100 * d.between(20, 250)
		}
		late.add(requisition, number, day.Format("01/02/06"), status, favour(d, "Sent via Email", "Sent via cxml"), money(total), currency)
		for position := range d.between(1, 3) {
			approvals.add(approval(d, requisition, position+1, total, day)...)
		}
	}
	lines.spoil(118, "Line Total", "to be agreed")
	lines.spoil(603, "Currency", "EURO")
	approvals.spoil(77, "Document Number", "")
	headers := &sheet{"procurement/Order_header_list.csv", late.rows[:1+orders]}
	return []*sheet{headers, late, lines, approvals, rates(), families()}
}

const approvalHeader = "Document Number,Document,Document Total,Approver,Delegates,Approval Limit,Submission Date (UTC)," +
	"First Notification (UTC),Approval Date (UTC),Local Approval Date,Approval Duration,Status,Note,Position,Type," +
	"Approval Chain,Override,Reasons,Skip Escalation"

func approval(d dice, requisition string, position, cents int, ordered time.Time) []string {
	const clock = "01/02/06 03:04 PM"
	roles := []string{"Team lead", "Buyer", "Cost centre owner", "Plant manager", "Controller", "Legal counsel", "Finance director"}
	role := d.skewed(len(roles))
	status, times := "pending_approval", make([]string, 5)
	if d.percent(88) {
		seconds := (role + 1) * d.between(60, 120) << d.IntN(12)
		approved := ordered.Add(-time.Duration(d.between(7*60, 15*60)) * time.Minute)
		submitted := approved.Add(-time.Duration(seconds) * time.Second).Format(clock)
		status, times = "approved", []string{
			submitted, submitted, approved.Format(clock), approved.Add(time.Hour).Format(clock),
			fmt.Sprintf("%d - %02d:%02d:%02d", seconds/86400, seconds/3600%24, seconds/60%60, seconds%60),
		}
	}
	cells := append([]string{requisition, "Requisition #" + requisition, grouped(cents), roles[role], "", grouped(2500000 << role)}, times...)
	return append(cells, status, "", strconv.Itoa(position), "Approval", "Standard", "0", "Over the spending limit", "false")
}

func rates() *sheet {
	s := newSheet("procurement/Exchange_rates.csv", "Currency,concatenate,ex rate to use 2019")
	for _, rate := range [][2]string{{"EUR", "1"}, {"USD", "0.9"}, {"GBP", "1.15"}, {"CHF", "0.92"}, {"SEK", "0.095"}} {
		s.add(rate[0], rate[0]+"2019", rate[1])
	}
	return s
}

// families has a heading above each category, as the real classification does.
func families() *sheet {
	s := newSheet("procurement/STAR_classification.csv",
		"Market/ Marché,Category / Categorie,Technological Group / Regroupement Technologique,Family / Famille")
	for _, category := range []string{"A1", "B1", "C1"} {
		s.add("IND", category, "", "")
		for family := range 4 {
			s.add("IND", category, category+"T", fmt.Sprintf("%sT%02d", category, family+1))
		}
	}
	return s
}

func grouped(cents int) string {
	return fmt.Sprintf("%s.%02d", humanize.Comma(int64(cents/100)), cents%100)
}
