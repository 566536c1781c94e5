// Command belljar is the daemon and its command line.
package main

import (
	"os"

	"belljar/app/cli"
	"belljar/ui/viewer"
)

func main() {
	os.Exit(cli.Main(cli.Options{Backends: backends(), Viewer: viewer.Files()}))
}
