//go:build guest

package use

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	host "github.com/shirou/gopsutil/v4/process"

	"belljar/app/home"
	"belljar/e2e/rig"
)

func TestTheExampleForCurl(t *testing.T) {
	own := rig.Start(t, rig.Options{Warm: true})
	check(t, os.Remove(home.Home(own.Home).OwnerToken()))

	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.BootTimeout)
	defer cancel()
	script := exec.CommandContext(ctx, "sh", "../../examples/curl/form.sh")
	script.Env, script.WaitDelay = own.Env, time.Second
	output, err := script.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, want := range []string{"Watch at " + own.URL, "#ticket=", "The server got name=Ada+Lovelace&city=%C5%81%C3%B3d%C5%BA\n"} {
		if !strings.Contains(string(output), want) {
			t.Errorf("%q is not in the output:\n%s", want, output)
		}
	}

	list, err := own.Owner.List(t.Context())
	check(t, err)
	folders, err := os.ReadDir(home.Home(own.Home).Sandboxes())
	check(t, err)
	process, err := host.NewProcess(int32(own.PID()))
	check(t, err)
	children, err := process.Children()
	check(t, err)
	if len(list.Sandboxes)+len(folders)+len(children) > 0 {
		t.Errorf("left behind: sandboxes %v, folders %v, processes %v", list.Sandboxes, folders, children)
	}
}
