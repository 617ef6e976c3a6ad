package sample

import (
	"strconv"
	"time"
)

// conditions is a row of extra_data.parquet.
type conditions struct {
	Index        int64    `parquet:"index"`
	IsHoliday    int64    `parquet:"IsHoliday"`
	CPI          *float64 `parquet:"CPI"`
	Unemployment *float64 `parquet:"Unemployment"`
}

// sales is two years of four stores' departments, with gaps to fill. Three rows are bad.
func sales(d dice) (*sheet, []conditions) {
	const weeks, stores = 104, 4
	grocery := newSheet("sales/grocery_sales.csv", "index,Store_ID,Date,Dept,Weekly_Sales")
	var extra []conditions
	for store := 1; store <= stores; store++ {
		for week := range weeks {
			friday := date(2024, time.January, 5+7*week)
			level, holiday := season(friday)
			for dept, dollars := range []int{41000, 26500, 18000, 14500, 7200} {
				cents := dollars * level * (115 - 8*store) / 100 * d.between(920, 1080) / 1000
				grocery.add(strconv.Itoa(len(extra)), strconv.Itoa(store), friday.Format(time.DateOnly), strconv.Itoa(dept+1), money(cents))
				row := conditions{Index: int64(len(extra)), IsHoliday: holiday}
				if !d.percent(1) {
					row.CPI, row.Unemployment = new(float64(3080+2*week+store)/10), new(float64(370+week/2+15*store)/100)
				}
				extra = append(extra, row)
			}
		}
	}
	grocery.spoil(58, "Weekly_Sales", "")
	grocery.spoil(1203, "Date", "")
	grocery.spoil(341, "Weekly_Sales", "closed")
	grocery.spoil(977, "Date", "2025-02-30")
	grocery.spoil(1650, "Dept", "bakery")
	return grocery, extra
}

// season gives the sales of the week up to a Friday, as a percentage of the usual, and 1 for a holiday.
func season(friday time.Time) (level int, holiday int64) {
	switch day := friday.Format("01-02"); {
	case day >= "02-08" && day <= "02-14":
		return 106, 1
	case day >= "09-05" && day <= "09-11":
		return 103, 1
	case day >= "11-23" && day <= "11-29":
		return 138, 1
	case day >= "12-18" && day <= "12-24":
		return 161, 0
	case day >= "12-25":
		return 93, 1
	}
	return []int{90, 97, 98, 99, 101, 104, 103, 101, 96, 97, 102, 114}[friday.Month()-1], 0
}
