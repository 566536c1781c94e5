//go:build unix

package vzmac

import (
	"bytes"

	"belljar/hypervisor"
	"belljar/vzmac/description"
)

// console takes what a guest prints. The framework restarts a guest that reboots
// or panics and tells nobody, so a Linux guest's boots are counted here.
type console struct {
	tail hypervisor.Tail
	// rebooted gets a value when a Linux guest boots once too often.
	rebooted chan struct{}

	counts    bool
	bootsLeft int
	// last may be the start of a boot's line.
	last []byte
}

func newConsole(spec hypervisor.Spec) *console {
	c := &console{rebooted: make(chan struct{}, 1), counts: spec.OS == hypervisor.Linux}
	if spec.Memory == "" {
		c.bootsLeft = 1
	}
	return c
}

func (c *console) Write(p []byte) (int, error) {
	if c.counts {
		c.last = append(c.last, p...)
		if c.bootsLeft -= bytes.Count(c.last, []byte(description.BootLine)); c.bootsLeft < 0 {
			c.counts = false
			c.rebooted <- struct{}{}
		}
		c.last = append(c.last[:0], c.last[max(len(c.last)-len(description.BootLine)+1, 0):]...)
	}
	return c.tail.Write(p)
}
