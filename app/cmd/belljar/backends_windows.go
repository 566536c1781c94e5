package main

import (
	"runtime"

	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
	"belljar/winsandbox/hcs"
	"belljar/winsandbox/wsb"
)

// backends are the runtimes, best first.
func backends() []hypervisor.Backend {
	return []hypervisor.Backend{hcs.New(hcs.Windows{}, runtime.GOARCH), qemu.New(), wsb.New()}
}
