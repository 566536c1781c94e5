package machine

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
)

// named is a back end that can only be asked its name, so any trial boot panics.
type named struct{ hypervisor.Backend }

func (named) Name() string { return "qemu" }

var bothWays = hypervisor.Status{Version: "v", Accelerators: []hypervisor.Accelerator{
	{Name: "kvm", HardwareIsolated: true, NeedsProof: true}, {Name: "tcg"},
}}

func TestTheChoiceOfAccelerator(t *testing.T) {
	for _, c := range []struct {
		works  bool
		policy Policy
		want   string // an accelerator, or words of the refusal
	}{
		{true, Policy{}, "kvm"},
		{true, Policy{Accelerator: Auto, RequireIsolation: true}, "kvm"},
		{true, Policy{Accelerator: "tcg"}, "tcg"},
		{false, Policy{}, "tcg"},
		{false, Policy{RequireIsolation: true}, "require_hardware_isolation"},
		{true, Policy{Accelerator: "tcg", RequireIsolation: true}, "require_hardware_isolation"},
		{false, Policy{Accelerator: "kvm"}, "a trial boot with it failed"},
		{true, Policy{Accelerator: "hvf"}, "allows only hvf"},
	} {
		store := image.NewStore(t.TempDir())
		cache, _ := json.Marshal(proofs{Version: 1, Trials: map[string]trial{"qemu kvm, v, kernel of 0 bytes": {c.works, time.Now()}}})
		if err := os.WriteFile(filepath.Join(store.Dir(), proofFile), cache, 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := NewLauncher(Options{Images: store}).choose(context.Background(), named{}, bothWays, &image.Image{}, c.policy, nil)
		refused := fault.Is(err, fault.Unavailable) && len(c.want) > 3 && strings.Contains(err.Error(), c.want)
		if chosen := err == nil && got.Name == c.want; !chosen && !refused {
			t.Errorf("%+v: got %s, %v", c, got.Name, err)
		}
	}
}

func TestOnlyAFailureIsForgotten(t *testing.T) {
	old := time.Now().Add(-2 * failureLasts)
	cache := proofs{Trials: map[string]trial{"good": {true, old}, "bad": {false, old}}}
	_, good := cache.lookUp("good")
	if _, bad := cache.lookUp("bad"); !good || bad {
		t.Errorf("a success is known: %v; a failure is known: %v", good, bad)
	}
}

func TestASleepIsToldFromATick(t *testing.T) {
	now := time.Now()
	for gap, want := range map[time.Duration]bool{tick: false, tick + 300*time.Millisecond: false, time.Hour: true, -time.Hour: true} {
		if jumped(now, now.Add(gap)) != want {
			t.Errorf("a gap of %v is a jump: %v", gap, !want)
		}
	}
}
