package api

import (
	"testing"

	"belljar/app/client"
)

func TestAWholeNumberIsAnIntegerHoweverItIsWritten(t *testing.T) {
	unmarshal := humaConfig().Formats["application/json"].Unmarshal
	var action client.Action
	if err := unmarshal([]byte(`{"x":10.0,"y":2e1}`), &action); err != nil || *action.X != 10 || *action.Y != 20 {
		t.Errorf("got %+v, %v", action, err)
	}
	if err := unmarshal([]byte(`{"x":10.5}`), &action); err == nil {
		t.Error("a fraction was taken")
	}
}
