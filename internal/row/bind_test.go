package row_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestBind(t *testing.T) {
	single := &pipeline.Table{Name: "sales", Columns: []pipeline.Column{
		{Name: "invoice_no", From: []string{"InvoiceNo", "Invoice"}, Validate: "required"},
		{Name: "price"}, {Name: "markup", From: []string{"Price %"}}, {Name: "café"},
	}}
	double := &pipeline.Table{
		Name: "cars", Key: []string{"vin"}, Columns: []pipeline.Column{{Name: "vin"}, {Name: "miles"}, {Name: "stock"}},
		Layouts: []pipeline.Layout{
			{Name: "one", Headers: map[string]string{"miles": "Odometer", "stock": "Lot"}},
			{Name: "two", Headers: map[string]string{"miles": "Mileage", "stock": "Stock #"}},
		},
	}
	priced := &pipeline.Table{Name: "prices", Columns: []pipeline.Column{
		{Name: "id"}, {Name: "price", From: []string{"Price (€)"}}, {Name: "discount", From: []string{"Discount"}},
	}}
	numbered := &pipeline.Table{Name: "orders", Columns: []pipeline.Column{{Name: "date"}, {Name: "shipped", From: []string{"#3"}}}}
	for _, c := range []struct {
		table         *pipeline.Table
		header        string
		score         int
		expected      row.Binding
		expectedError string
	}{
		{table: single, header: "InvoiceNo,price,Price %,café", score: 4, expected: row.Binding{Source: []int{0, 1, 2, 3}}},
		{table: single, header: "extra,CAFE\u0301,price%,PRICE,\ufeffinvoice-no.,extra", score: 4, expected: row.Binding{Source: []int{4, 3, 2, 1}}},
		{table: single, header: "Invoice,Invoice No,Price %,Café", score: 3, expected: row.Binding{Source: []int{1, -1, 2, 3}}},
		{table: single, header: "Invoice,price,café,Price (net)", score: 3, expected: row.Binding{Source: []int{0, 1, -1, 2}}},
		{table: single, header: "Invoice,Price,café,PRICE", score: 3, expected: row.Binding{Source: []int{0, 1, -1, 2}, Duplicates: []row.Duplicate{{Index: 3, Input: 1}}}},
		{table: single, header: "Invoice,price,Price ($),café", score: 3, expectedError: `the header "Price ($)" has another unit than "Price %"`},
		{table: priced, header: "id,Price ($),Discount", score: 2, expectedError: `the header "Price ($)" has another unit than "Price (€)", which price is read from`},
		{table: priced, header: "id,price €,Discount %", score: 2, expectedError: `the header "Discount %" has another unit than "Discount"`},
		{table: priced, header: "id (#),PRICE [€],discount", score: 3, expected: row.Binding{Source: []int{0, 1, 2}}},
		{table: numbered, header: "Date,Carrier,Date", score: 1, expected: row.Binding{Source: []int{0, 2}}},
		{table: numbered, header: "#3,Date,3", score: 2, expected: row.Binding{Source: []int{1, 0}}},
		{table: numbered, header: "Date,x", score: 1, expectedError: `they lack "#3"`},
		{table: single, header: "InvioceNo,price,Price %,café", score: 3, expectedError: `they lack "InvoiceNo" (is it "InvioceNo"?)`},
		{table: single, header: "Invoice,price", score: 2, expectedError: `they lack "Price %", "café"`},
		{table: single, header: "1,2", score: 0, expectedError: "do not fit table sales"},
		{table: double, header: "VIN,Odometer,Lot", score: 3, expected: row.Binding{Layout: "one", Source: []int{0, 1, 2}}},
		{table: double, header: "Stock,Mileage,VIN", score: 3, expected: row.Binding{Layout: "two", Source: []int{2, 1, 0}}},
		{table: double, header: "Stock,Mileage", score: 2, expectedError: `for the nearest, two, they lack "vin"`},
	} {
		m, header := row.NewMatcher(c.table), strings.Split(c.header, ",")
		if score := m.Score(header); score != c.score {
			t.Errorf("%q: score %d, expected %d", c.header, score, c.score)
		}
		binding, err := m.Bind(header)
		if c.expectedError != "" {
			if err == nil || !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("%q: error %v, expected one that contains %q", c.header, err, c.expectedError)
			}
			continue
		}
		if err != nil {
			t.Fatalf("%q: %v", c.header, err)
		}
		if diff := cmp.Diff(c.expected, binding); diff != "" {
			t.Errorf("binding of %q (-expected +actual):\n%s", c.header, diff)
		}
	}
}
