package sandbox

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"belljar/app/fault"
)

var laptop = room{memoryMB: 4096, freeMB: 5 << 10, volumeMB: 100 << 10, diskPercent: 10}

func laptopLedger() *ledger { return newLedger(func() (room, error) { return laptop, nil }) }

func TestTheCapacityRule(t *testing.T) {
	for _, c := range []struct {
		want, taken size
		refusal     string
	}{
		{size{4096, 50}, size{}, ""},
		{size{2048, 20}, size{2048, 30}, ""},
		{size{2049, 20}, size{2048, 20}, "the others leave 2048 MiB"},
		{size{math.MaxInt, 20}, size{2048, 20}, "4096 MiB for sandboxes in all"},
		{size{512, 20}, size{512, 40}, "needs 1024 MiB more of free space"},
		{size{512, 101}, size{}, "larger than the host's"},
		{size{512, math.MaxInt}, size{}, "that one can be"},
	} {
		err := laptop.fits(c.want, c.taken)
		if (err == nil) != (c.refusal == "") || err != nil && (err.Code != fault.NoCapacity || !strings.Contains(err.Detail, c.refusal)) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTheQueueIsServedInOrderAndHoldsNobodyUp(t *testing.T) {
	l := laptopLedger()
	claim := func(id string, memoryMB int) *claim {
		c, err := l.claim(id, size{memoryMB, 1}, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	claim("running", 3000)
	first, second, small := claim("first", 3000), claim("second", 3000), claim("small", 1000)
	if !first.waiting() || !second.waiting() || small.waiting() {
		t.Fatal("only the small one fits")
	}
	l.release("running")
	if err := l.wait(t.Context(), first); err != nil || !second.waiting() {
		t.Errorf("the first was not served first: %v", err)
	}
	second.until = time.Now()
	if err := l.wait(t.Context(), second); !fault.Is(err, fault.NoCapacity) {
		t.Errorf("at the end of its wait: %v", err)
	}
	if _, err := l.claim("huge", size{5000, 1}, time.Hour); !fault.Is(err, fault.NoCapacity) {
		t.Errorf("what can never fit was queued: %v", err)
	}
}

func TestTheLedgerNeverGivesMoreThanThereIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := laptopLedger()
		for range 30 {
			id := strconv.Itoa(rapid.IntRange(0, 5).Draw(t, "id"))
			if rapid.Bool().Draw(t, "release") {
				l.release(id)
			} else {
				want := size{rapid.IntRange(512, 5000).Draw(t, "memory"), rapid.IntRange(1, 60).Draw(t, "disk")}
				_, _ = l.claim(id, want, time.Duration(rapid.IntRange(0, 1).Draw(t, "patience")))
			}
			var total size
			for _, s := range l.held {
				total = size{total.memoryMB + s.memoryMB, total.diskGB + s.diskGB}
			}
			if total.memoryMB > 4096 || total.diskGB > 50 {
				t.Fatalf("%+v is held", total)
			}
		}
	})
}
