//go:build !windows

package main

import (
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
)

func backends() []hypervisor.Backend { return []hypervisor.Backend{qemu.New()} }
