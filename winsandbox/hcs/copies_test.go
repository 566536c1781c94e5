package hcs_test

import (
	"os"
	"path/filepath"
	"testing"

	"belljar/hypervisor"
	"belljar/winsandbox/hcs/hcstest"
)

func TestACopyOfAPausedMachinesDiskBootsAndOutlivesIt(t *testing.T) {
	for _, k := range kinds {
		b := newBench(t, hcstest.New(), k)
		m, source, saved := b.mustBoot(), b.spec.Dir, t.TempDir()
		must(t, m.(hypervisor.Pauser).Pause(t.Context()))
		must(t, b.CopyDisk(t.Context(), source, saved))
		must(t, m.Stop(t.Context()))

		b.spec.ID, b.spec.Dir = "two", filepath.Join(b.spec.Owner, "two")
		must(t, os.Mkdir(b.spec.Dir, 0o700))
		must(t, b.BranchDisk(t.Context(), saved, b.spec.Dir))
		must(t, os.RemoveAll(saved))
		disks, err := filepath.Glob(filepath.Join(filepath.Dir(b.spec.Owner), "*", "*", "*.vhdx"))
		must(t, err)
		if len(disks) != 2 || filepath.Base(disks[0]) != filepath.Base(disks[1]) || content(t, disks[0]) != content(t, disks[1]) {
			t.Fatalf("%v: the disks are %q", k, disks)
		}
		must(t, os.RemoveAll(source))
		must(t, b.live(t.Context()))
		b.expectNothingLeft("after a copy")
	}
}

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}
