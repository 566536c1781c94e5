package machine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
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
		{"hcs wsb qemu", "qemu", "office", "The runtime qemu cannot run the office image."},
		{"hcs wsb qemu", "wsb", "linux", "The runtime wsb cannot run the linux image."},
		{"hcs wsb qemu", "qemu", "macos", "No runtime on this computer can run the macos image."},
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

func TestARefusalIsLoggedAndOffersQEMUOnlyForLinux(t *testing.T) {
	var log strings.Builder
	refused := probed{name: "hcs", status: hypervisor.Status{Detail: "Refused.", Hint: winhost.UseQEMU, Cause: errors.New("HRESULT 0x8037011B")}}
	l := NewLauncher(Options{Backends: []hypervisor.Backend{refused}, Images: storeWithDisk(t), Log: slog.New(slog.NewTextHandler(&log, nil))})
	for name, want := range map[string]string{"linux": "installs QEMU", "office": "Only Hyper-V"} {
		if _, err := l.Place(t.Context(), Auto, name); err == nil || !strings.Contains(fault.From(err).Hint, want) || !strings.Contains(log.String(), "0x8037011B") {
			t.Errorf("%s: %v, with the log %q", name, err, &log)
		}
	}
}

func TestDoctorDoesNotPraiseARuntimeWithoutItsAgent(t *testing.T) {
	l := NewLauncher(Options{Backends: windowsBackends("wsb"), Images: storeWithDisk(t)})
	if r := l.Doctor(t.Context(), Policy{})[1]; r.Available || r.Auto != "" || !strings.Contains(r.Hint, "`make windows`") {
		t.Errorf("%+v", r)
	}
}
