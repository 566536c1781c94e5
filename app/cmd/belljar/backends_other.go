//go:build !windows && !darwin

package main

import (
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
)

func backends() []hypervisor.Backend { return []hypervisor.Backend{qemu.New()} }
