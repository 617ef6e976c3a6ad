package infer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/pipeline"
)

func joinLines(text string) string { return strings.ReplaceAll(text, " ", "\n") + "\n" }

func TestKeys(t *testing.T) {
	for content, expected := range map[string]string{
		"customer_id,thing_id 1,1 2,2":                                     "thing_id",
		"currency,rate EUR,1 USD,2":                                        "currency",
		"batch,ref,size 1,a,1 1,b,1":                                       "ref",
		"po_no,line,sku 1,1,a 1,2,b 2,1,c":                                 "po_no line",
		"store,date,sold 1,2024-01-01,5 1,2024-01-02,6 2,2024-01-01,7":     "store date",
		"store,dept,week,sold 1,1,1,5 1,1,2,5 1,2,1,5 2,1,1,5":             "store dept week",
		"kind,id a,123456789012345678901234 a,123456789012345678901235":    "id",
		"kind,size,surname,price,zip_code a,1,Lee,1.5,111 a,1,Ray,2.5,222": "",
		"id,size 1,1.5 1.0,2.5":                                            "",
		"id,size é,1.5 e\u0301,2.5":                                        "",
		"thing_id,date,name 1,2024-01-01,a 1,2024-01-02,b":                 "",
		"id,size 1,1.5 ,2.5":                                               "",
		"id,size 1,1.5 NA,2.5":                                             "",
		"id,size":                                                          "",
	} {
		spec, text := define(t, files{"things.csv": joinLines(content)}.save(t), Options{})
		if actual := strings.Join(spec.Tables[0].Key, " "); actual != expected {
			t.Errorf("expected the key [%s] for %s in\n%s", expected, content, text)
		}
	}
}

func buildNumberedRows(rows int) string {
	var content strings.Builder
	content.WriteString("id,size,when,note\n")
	for i := range rows {
		fmt.Fprintf(&content, "%d,%d.5,1/2/2024,some words\n", i, i%7)
	}
	return content.String()
}

func TestTheLastRowCounts(t *testing.T) {
	content := buildNumberedRows(2 * maxSampleRows)
	spec, text := define(t, files{"t.csv": content + "-1,2,13/2/2024,\n"}.save(t), Options{})
	if table := spec.Tables[0]; len(table.Key) != 1 || table.Layouts[0].DateOrder != pipeline.DayFirst {
		t.Errorf("expected a key and day first in\n%s", text)
	}
	spec, text = define(t, files{"t.csv": content + "7,02,1/2/2024,\n"}.save(t), Options{})
	if table := spec.Tables[0]; table.Key != nil || table.Columns[1].Type != pipeline.Text || !strings.Contains(text, "[id] comes close") {
		t.Errorf("expected no key and a size of text in\n%s", text)
	}
}

func TestAProofInSeveralPassesFindsAnyRepeat(t *testing.T) {
	for last := -1; last < 8; last++ {
		listing, err := local.Origin{}.List(t.Context(), []string{files{"t1.csv": buildNumberedRows(50), "t2.csv": fmt.Sprintf("id,size,when,note\n%d,,,\n", last)}.save(t)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		inputs, err := readInputs(t.Context(), listing.Objects, Options{})
		if err != nil {
			t.Fatal(err)
		}
		table := groupInputs(inputs)[0]
		if err := table.analyze(t.Context(), Options{}); err != nil {
			t.Fatal(err)
		}
		if unique, err := table.isUnique(t.Context(), table.columns[:1], scopeBySender, 10); err != nil || unique != (last < 0) {
			t.Errorf("with %d last: %t, %v", last, unique, err)
		}
	}
}

func TestReferences(t *testing.T) {
	const customers = "id,name 1,a 2,b 3,c"
	for name, c := range map[string]struct{ parent, child, expected string }{
		"by the parent's name":   {customers, "id,customer_id 1,1 2,2 3,9 4,", "uses(customer_id)"},
		"by its bare name":       {customers, "id,customer 1,1 2,1", "uses(customer)"},
		"in two roles":           {customers, "id,from_customer_id,to_customer_id 1,1,2", "uses(from_customer_id) uses(to_customer_id)"},
		"by codes alone":         {"id,name C1,a C2,b", "id,buyer 1,C1 2,C1", "uses(buyer)"},
		"one side text":          {customers, "id,customer_id 1,1 2,2 3,X9", "uses(customer_id)"},
		"composite":              {"shop_id,line,name 1,1,a 1,2,b 2,1,c", "id,line,shop_id 1,2,1", "uses(shop_id,line)"},
		"one way only":           {"vin,name A,a B,b C,c", "vin,size A,1 B,2", "uses(vin)"},
		"small numbers":          {customers, "id,quantity 1,1 2,2", ""},
		"mostly unknown":         {customers, "id,customer_id 1,1 2,8 3,9", ""},
		"a child without a key":  {customers, "size,customer_id 1.5,1 1.5,1", ""},
		"text against 1.0 and 2": {"id,name 1,a 2,b X,c", "id,customer_id 1,1.0 2,2", ""},
	} {
		spec, text := define(t, files{"customers.csv": joinLines(c.parent), "uses.csv": joinLines(c.child)}.save(t), Options{})
		var actual []string
		for _, table := range spec.Tables {
			for _, reference := range table.References {
				actual = append(actual, table.Name+"("+strings.Join(reference.Columns, ",")+")")
			}
		}
		if strings.Join(actual, " ") != c.expected {
			t.Errorf("%s: expected %q in\n%s", name, c.expected, text)
		}
	}
}

func BenchmarkDefinition(b *testing.B) {
	content := buildNumberedRows(2_000_000)
	directory := files{"t.csv": content}.save(b)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if _, err := Definition(b.Context(), []string{directory}, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
