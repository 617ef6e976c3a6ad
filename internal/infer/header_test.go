package infer

import (
	"strings"
	"testing"
)

func TestDetectHeader(t *testing.T) {
	for _, test := range []struct {
		name string
		// lines are separated by |.
		lines    string
		expected headerRange
	}{
		{"plain", "id,name|1,a|2,b", headerRange{0, 1}},
		{"only words", "name,town|Hinge,Leeds|Bolt,York", headerRange{0, 1}},
		{"only a header", "id,name", headerRange{0, 1}},
		{"one column", "sku|A1|B2", headerRange{0, 1}},
		{"unnamed last column", "ref,amount,|T1,5,taxi|T2,6,rail", headerRange{0, 1}},
		{"unnamed last column of words", "name,town,|Hinge,Leeds,x|Bolt,York,y", headerRange{0, 1}},
		{"unnamed first column", ",size|0,5|1,7", headerRange{0, 1}},
		{"mostly unnamed", "id,name,,,|1,a,2,3,4|2,b,2,3,4", headerRange{0, 1}},
		{"sparse data", "id,a,b,c,d,e|1,,,,,|2,x,,,,", headerRange{0, 1}},
		{"names with digits", "addr1,addr2,code3|1 High St,Flat 2,AB1|2 Low St,Flat 3,AB2", headerRange{0, 1}},
		{"repeated with another column", "id,v|1,a|2,b|id,v,w|3,c,x", headerRange{0, 1}},
		{"no header, fixed width", "P0001  120  Hinge|P0002    7  Nut", headerRange{0, 0}},
		{"years", "Country,2019,2020|France,1950,7|Spain,12,2001", headerRange{0, 1}},
		{"sizes", "Model,36,38,40|Alba,1,0,4|Bora,2,2,0", headerRange{0, 1}},
		{"dates", "Shop,2026-01-01,2026-01-02|North,5,6|South,7,8", headerRange{0, 1}},
		{"a word among the first numbers", "name,qty,note|bolt,unknown,|nut,5,x|pin,6,y", headerRange{0, 1}},
		{"a word among the first numbers below a gap", "name,qty,|bolt,unknown,z|nut,5,x|pin,6,y", headerRange{0, 1}},
		{"title", "Stock list|sku,qty|A,1", headerRange{1, 1}},
		{"title with a date", "Report,2026-11-01||sku,name,qty|A,x,1|B,y,2", headerRange{1, 1}},
		{"labelled lines", "Supplier:,Acme|Date:,2026-11-01|sku,qty|A,1|B,2", headerRange{2, 1}},
		{"no header", "101,fern,4.5|102,moss,3.2", headerRange{0, 0}},
		{"no header, one row", "101,fern,4.5", headerRange{0, 0}},
		{"no header, codes", "A-100,fern|B-220,moss|C-31,ivy", headerRange{0, 0}},
		{"no header, repeated words", "Hinge,Leeds|Bolt,York|Cy,Leeds", headerRange{0, 0}},
		{"no header, years", "fern,2019|moss,2020", headerRange{0, 0}},
		{"no header, no letters", "0 1 2|30 31|5 6 7 8|1 2 3 4 5", headerRange{0, 0}},
		{"no header, one column", "25 52 164|39 120|35 249", headerRange{0, 0}},
		{"months", ",2026-01,2026-02|North,5,6|South,7,8", headerRange{0, 1}},
		{"no header, counting", "1,2,3|4,5,6", headerRange{0, 0}},
		{"no header, sparse first row", "1,,,|2,b,3,4|3,c,4,5", headerRange{0, 0}},
		{"no header below a title", "Plants|101,fern,4.5|102,moss,3.2", headerRange{1, 0}},
		{"groups with gaps", "Area,Year,Theft,,Fraud,|,,,Rate,,Rate|North,2023,40,1.5,7,0.3|East,2023,9,0.4,2,0.1", headerRange{0, 2}},
		{"merged cells", "SKU,Price,|,Gross,Net|A,120,100", headerRange{0, 2}},
		{"groups above repeated names", ",Price,,Stock,|SKU,Min,Max,Min,Max|A,1,2,3,4", headerRange{0, 2}},
		{"units", "Time,Mass|(s),(kg)|1,2|3,4", headerRange{0, 2}},
	} {
		var rows []sampleRow
		for i, line := range strings.Split(test.lines, "|") {
			if line != "" {
				rows = append(rows, sampleRow{i + 1, strings.Split(line, ",")})
			}
		}
		if actual := detectHeader(rows); actual != test.expected {
			t.Errorf("%s: the header is %+v, expected %+v", test.name, actual, test.expected)
		}
	}
}
