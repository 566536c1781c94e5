//go:build darwin && cgo

// Command belljar-vz runs one virtual machine for the daemon. It is the only
// program that needs the entitlement com.apple.security.virtualization.
package main

import (
	"runtime"

	"belljar/vzmac/framework"
	"belljar/vzmac/helper"
)

// A window must run on the first thread.
func init() { runtime.LockOSThread() }

func main() { helper.Main(framework.Apple{}) }
