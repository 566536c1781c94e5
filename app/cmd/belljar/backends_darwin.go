package main

import (
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
	"belljar/vzmac"
)

// backends are the runtimes, best first.
func backends() []hypervisor.Backend {
	return []hypervisor.Backend{vzmac.New(&vzmac.Mac{}), qemu.New()}
}
