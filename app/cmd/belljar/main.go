// Command belljar is the daemon and its command line.
package main

import (
	"os"

	"belljar/app/cli"
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
	"belljar/ui/viewer"
)

func main() {
	os.Exit(cli.Main(cli.Options{Backends: []hypervisor.Backend{qemu.New()}, Viewer: viewer.Files()}))
}
