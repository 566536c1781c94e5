package bench

import (
	"encoding/json"
	"testing"
)

func TestResultsKeepTheirForm(t *testing.T) {
	got, _ := json.Marshal([]Result{
		faster("quick", median([]float64{30, 10, 20}), median([]float64{100, 300}), 10),
		faster("reported", 3, 10, 0),
		share("slow", 49.999, 100, 0.5),
		under("large", "MB", 80, 80),
	})
	const want = `[{"name":"quick","value":20,"unit":"ms","baseline":200,"ratio":10,"target":10,"met":true},` +
		`{"name":"reported","value":3,"unit":"ms","baseline":10,"ratio":3.33,"target":null,"met":null},` +
		`{"name":"slow","value":50,"unit":"MiB/s","baseline":100,"ratio":0.5,"target":0.5,"met":false},` +
		`{"name":"large","value":80,"unit":"MB","baseline":null,"ratio":null,"target":80,"met":false}]`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}
