package pipeline_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/workflows/cars"
	"github.com/waybill-etl/waybill/workflows/procurement"
	"github.com/waybill-etl/waybill/workflows/retail"
	"github.com/waybill-etl/waybill/workflows/sales"
)

func builtins() []pipeline.Spec {
	return []pipeline.Spec{cars.Spec(), procurement.Spec(), retail.Spec(), sales.Spec()}
}

func TestBuiltinsSurviveYAML(t *testing.T) {
	for _, spec := range builtins() {
		t.Run(spec.Name, func(t *testing.T) {
			built, err := pipeline.Build(spec)
			if err != nil {
				t.Fatal(err)
			}
			roundTrip(t, built)
			extended, err := pipeline.Parse("p.yaml", []byte("extends: "+spec.Name), builtins())
			if err != nil || !reflect.DeepEqual(extended, built) {
				t.Errorf("extends alone changed the definition: %v\n%+v", err, extended)
			}
		})
	}
}

// roundTrip checks that a built Spec comes back from its YAML.
func roundTrip(t *testing.T, built pipeline.Spec) {
	t.Helper()
	text, err := pipeline.YAML(built)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := pipeline.Parse("shown.yaml", []byte(text), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if !reflect.DeepEqual(parsed, built) {
		t.Fatalf("got  %#v\nwant %#v\nfrom\n%s", parsed, built, text)
	}
}

func TestOneLayoutAddsAProvider(t *testing.T) {
	text := "extends: cars\ntables: {dealer_data: {layouts: {third: {headers: {vin: Chassis}}}}}"
	got, err := pipeline.Parse("p.yaml", []byte(text), builtins())
	if err != nil {
		t.Fatal(err)
	}
	want, _ := pipeline.Build(cars.Spec())
	want.Tables[0].Layouts = append(want.Tables[0].Layouts, pipeline.Layout{Name: "third", Headers: map[string]string{"vin": "Chassis"}})
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestExamplesParse(t *testing.T) {
	paths, _ := filepath.Glob("../examples/*/pipeline.yaml")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = pipeline.Parse(path, text, builtins())
		}
		if err != nil {
			t.Error(err)
		}
	}
}
