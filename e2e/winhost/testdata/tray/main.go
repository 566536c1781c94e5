// Command tray stands for the tray, which takes minutes to build for Windows. It
// adds a line to C:\trays, and keeps its program in use.
package main

import (
	"os"
	"time"
)

func main() {
	started, _ := os.ReadFile(`C:\trays`)
	if os.WriteFile(`C:\trays`, append(started, "started\n"...), 0o600) == nil {
		time.Sleep(time.Hour)
	}
}
