//go:build guest

// Package selftest runs the conformance suite on QEMU, as a user would.
package selftest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/selftest"
	"belljar/e2e/rig"
	"belljar/hypervisor/conformance"
)

func TestQEMUPassesTheSelfTest(t *testing.T) {
	home, folder := t.TempDir(), t.TempDir()
	cmd := exec.CommandContext(t.Context(), filepath.Join(rig.Bin(t), "belljar"), "selftest")
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "BELLJAR_HOME="+home, "BELLJAR_IMAGES="+rig.Images(t))
	out, runErr := cmd.CombinedOutput()
	saved, err := os.ReadFile(filepath.Join(folder, "belljar-selftest.json"))
	var report selftest.Report
	if runErr != nil || err != nil || json.Unmarshal(saved, &report) != nil || !report.Passed || report.Version != 1 {
		t.Fatalf("%v, %v\n%s\n%s", runErr, err, out, saved)
	}
	cases := report.Runtimes[0].Cases
	for _, c := range cases {
		if c.Outcome != conformance.Passed {
			t.Errorf("%+v", c)
		}
	}
	if len(cases) < 16 || strings.Contains(string(saved), home) || strings.Contains(string(saved), rig.Images(t)) {
		t.Errorf("the report lacks cases, or holds a path:\n%s", saved)
	}
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
