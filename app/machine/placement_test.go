package machine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/image"
	"belljar/hypervisor"
)

// probed is a back end that can only be probed.
type probed struct {
	hypervisor.Backend
	name   string
	status hypervisor.Status
}

func (p probed) Name() string                            { return p.name }
func (p probed) Probe(context.Context) hypervisor.Status { return p.status }

// storeWithDisk holds an imported image called office.
func storeWithDisk(t *testing.T) *image.Store {
	t.Helper()
	store, digest := image.NewStore(t.TempDir()), strings.Repeat("0", 64)
	dir := filepath.Join(store.Dir(), "sha256-"+digest)
	manifest := fmt.Sprintf(`{"version":1,"name":"office","os":"windows","digest":"sha256:%s","sizes":{"disk.vhdx":0}}`, digest)
	for _, err := range []error{
		os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "image.json"), []byte(manifest), 0o600), os.WriteFile(filepath.Join(dir, "disk.vhdx"), nil, 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func windowsBackends(available string) (backends []hypervisor.Backend) {
	for _, b := range []probed{
		{name: "hcs", status: hypervisor.Status{Guests: []hypervisor.OS{hypervisor.Linux, hypervisor.Windows}}},
		{name: "wsb", status: hypervisor.Status{Supplies: hypervisor.Windows}},
		{name: "qemu", status: hypervisor.Status{Guests: []hypervisor.OS{hypervisor.Linux}}},
	} {
		if strings.Contains(available, b.name) {
			b.status.Accelerators = []hypervisor.Accelerator{{Name: "fast", HardwareIsolated: true}}
		} else {
			b.status.Detail = "Mend " + b.name + "."
		}
		backends = append(backends, b)
	}
	return backends
}

func TestAutoPicksTheBestAndSaysWhy(t *testing.T) {
	store := storeWithDisk(t)
	for _, c := range []struct{ available, runtime, image, want string }{
		{"hcs wsb qemu", Auto, "linux", "hcs: hcs is the best runtime here for the linux image."},
		{"wsb qemu", Auto, "linux", "qemu: qemu is the best runtime here for the linux image. hcs would be better, but is not available. Mend hcs."},
		{"hcs wsb qemu", "qemu", "linux", "qemu: "},
		{"wsb", Auto, "linux", "Mend hcs."},
		{"hcs wsb qemu", Auto, "windows", "wsb: wsb is the best runtime here for the windows image."},
		{"hcs qemu", Auto, "windows", "Mend wsb."},
		{"hcs wsb qemu", Auto, "office", "hcs: hcs is the best runtime here for the office image."},
		{"wsb qemu", Auto, "office", "Mend hcs."},
		{"hcs wsb qemu", "qemu", "office", "No runtime on this computer can run the office image."},
	} {
		p, err := NewLauncher(Options{Backends: windowsBackends(c.available), Images: store}).Place(t.Context(), c.runtime, c.image)
		got := p.Runtime + ": " + p.Reason
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestAnImportedImageBootsFromItsOwnDisk(t *testing.T) {
	l := NewLauncher(Options{Backends: windowsBackends("hcs"), Images: storeWithDisk(t)})
	plan, err := l.Plan(t.Context(), PlanRequest{Image: "office"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := l.Prepare(t.Context(), nil, Config{Plan: plan, Dir: t.TempDir()}, []byte("secret"))
	if err != nil || spec.OS != hypervisor.Windows || spec.Kernel != nil || spec.Root != plan.Image.Disk() || !strings.Contains(string(spec.Agent.Boot), "c2VjcmV0") {
		t.Errorf("%+v, %v", spec, err)
	}
}
