package hcs_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
	"belljar/hypervisor/winhost"
	"belljar/winsandbox/hcs"
	"belljar/winsandbox/hcs/hcstest"
)

// kinds are the ways in which a machine boots.
var kinds = []kind{{"amd64", hypervisor.Linux}, {"arm64", hypervisor.Linux}, {"amd64", hypervisor.Windows}}

type kind struct {
	arch string
	os   hypervisor.OS
}

type bench struct {
	*hcs.Backend
	t    *testing.T
	host *hcstest.Host
	spec hypervisor.Spec
}

func newBench(t *testing.T, host *hcstest.Host, k kind) *bench {
	t.Helper()
	images, owner := t.TempDir(), filepath.Join(t.TempDir(), "Zoë's [home]")
	file := func(name string) string {
		path := filepath.Join(images, name)
		must(t, os.WriteFile(path, make([]byte, 8192), 0o444))
		return path
	}
	spec := hypervisor.Spec{ID: "one", Owner: owner, Dir: filepath.Join(owner, "one"), OS: k.os, CPUs: 2, MemoryMB: 1025, ScreenWidth: 1280, ScreenHeight: 800}
	must(t, os.MkdirAll(spec.Dir, 0o700))
	if k.os == hypervisor.Linux {
		spec.Root, spec.Kernel = file("root.ext4"), &hypervisor.Kernel{Image: file("kernel"), Initrd: file("initramfs"), Cmdline: "quiet"}
	} else {
		spec.Root, spec.Agent = file("disk.vhdx"), &hypervisor.Agent{Boot: []byte(`{"secret":"c2VjcmV0"}`)}
	}
	return &bench{hcs.New(host, k.arch), t, host, spec}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) boot(ctx context.Context) (m hypervisor.Machine, err error) {
	if b.spec.Kernel != nil {
		if b.spec.Scratch, err = b.Scratch(ctx, b.spec.Dir, 1<<30); err != nil {
			return nil, err
		}
	}
	return b.Start(ctx, b.spec)
}

func (b *bench) mustBoot() hypervisor.Machine {
	b.t.Helper()
	m, err := b.boot(b.t.Context())
	must(b.t, err)
	return m
}

// live takes a machine through all that it can do.
func (b *bench) live(ctx context.Context) error {
	m, err := b.boot(ctx)
	if err != nil {
		return err
	}
	stream, err := m.Dial(ctx)
	if err == nil {
		pauser := m.(hypervisor.Pauser)
		if err = errors.Join(stream.Close(), pauser.Pause(ctx)); err == nil {
			err = pauser.Resume(ctx)
		}
	}
	return errors.Join(err, m.Stop(context.Background()))
}

// expectNothingLeft allows a moment for a wait that was given up on.
func (b *bench) expectNothingLeft(when string) {
	b.t.Helper()
	for deadline := time.Now().Add(5 * time.Second); len(b.host.Faults()) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	faults := b.host.Faults()
	entries, _ := os.ReadDir(b.spec.Dir)
	for _, entry := range entries {
		if name := entry.Name(); name != "scratch.vhdx" && name != "child.vhdx" {
			faults = append(faults, name+" left")
		}
	}
	if len(faults) > 0 {
		b.t.Errorf("%s: %q", when, faults)
	}
}

// failAt makes the nth call return what fail does, and names that call.
func failAt(host *hcstest.Host, n int, fail func() error) (failed func() string) {
	var mu sync.Mutex
	var name string
	pipeErr := []error{nil, hcs.ErrAccessDenied}[n%2]
	host.Before = func(call string) error {
		mu.Lock()
		defer mu.Unlock()
		// A grant that Windows will not take back stays, by definition.
		if call == "RevokeVMAccess" {
			return nil
		}
		// The console is dialled in the background, so it has no place in the order.
		if call == "DialPipe" {
			return pipeErr
		}
		if n--; n != 0 {
			return nil
		}
		name = call
		return fail()
	}
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return name
	}
}

func TestNothingLeaksWhicheverCallFails(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, k := range kinds {
		b := newBench(t, nil, k)
		for _, failure := range []error{hcs.ErrOutOfMemory, hcs.ErrTimeout, context.Canceled} {
			var calls []string
			for n := 1; ; n++ {
				ctx, cancel := context.WithCancel(t.Context())
				b.host = hcstest.New()
				b.Backend = hcs.New(b.host, k.arch)
				failed := failAt(b.host, n, func() error {
					if errors.Is(failure, context.Canceled) {
						cancel()
						return nil
					}
					return failure
				})
				err := b.live(ctx)
				cancel()
				when := fmt.Sprintf("%v with %v at call %d, %s", k, failure, n, failed())
				b.expectNothingLeft(when)
				if err != nil && !errors.Is(err, failure) {
					t.Errorf("%s: %v", when, err)
				}
				if failed() == "" {
					must(t, err)
					break
				}
				calls = append(calls, failed())
			}
			for _, call := range []string{"GrantVMAccess", "CreateComputeSystem", "StartComputeSystem", "ResumeComputeSystem", "TerminateComputeSystem"} {
				if !slices.Contains(calls, call) {
					t.Errorf("%v: %s never failed", k, call)
				}
			}
		}
	}
}

func TestEveryMachineIsConfined(t *testing.T) {
	for _, k := range kinds {
		b := newBench(t, hcstest.New(), k)
		m := b.mustBoot()
		document := b.host.Documents()[0]
		for _, name := range []string{"NetworkAdapters", "Plan9", "VirtualSmb", "GuestConnection", "EnhancedModeVideo", "ExposeVirtualization", ";WD)", ";BA)"} {
			if strings.Contains(document.Text, name) {
				t.Errorf("%v has %s", k, name)
			}
		}
		if n := strings.Count(document.Text, `SecurityDescriptor":"D:P(A;;FA;;;SY)(A;;FA;;;`+hcstest.User+`)"`); n != 4 || !document.ShouldTerminateOnLastHandleClosed {
			t.Errorf("%v: %s", k, document.Text)
		}
		for _, attached := range document.VirtualMachine.Devices.Scsi["0"].Attachments {
			if own := filepath.Dir(attached.Path) == b.spec.Dir; attached.ReadOnly == own {
				t.Errorf("%v: only the machine's own disk may be written: %+v", k, attached)
			}
		}
		if !document.VirtualMachine.StopOnReset {
			t.Errorf("%v: %s", k, document.Text)
		}
		must(t, m.Stop(t.Context()))
	}
}

func TestAWindowsDiskKeepsItsChangesAndLearnsItsSecret(t *testing.T) {
	b := newBench(t, hcstest.New(), kinds[2])
	var made int
	b.host.Before = func(call string) error {
		if call == "CreateChildDisk" {
			made++
		}
		return nil
	}
	for range 2 {
		m := b.mustBoot()
		stream, err := m.Dial(t.Context())
		must(t, err)
		if echo, _ := bufio.NewReader(stream).ReadString('\n'); echo != string(b.spec.Agent.Boot)+"\n" {
			t.Errorf("the agent read %q", echo)
		}
		must(t, errors.Join(stream.Close(), m.Stop(t.Context())))
	}
	if made != 1 {
		t.Errorf("%d children were made", made)
	}
}

func TestWhyAMachineEnded(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*hcstest.Host, *hcstest.IdleVM)
		want hypervisor.Cause
	}{
		"power-off":       {func(_ *hcstest.Host, vm *hcstest.IdleVM) { vm.Exit("GracefulExit") }, hypervisor.PoweredOff},
		"worker crash":    {func(_ *hcstest.Host, vm *hcstest.IdleVM) { vm.Exit("UnexpectedExit") }, hypervisor.Crashed},
		"another program": {func(_ *hcstest.Host, vm *hcstest.IdleVM) { vm.Exit("ForcedExit") }, hypervisor.Crashed},
		"service lost":    {func(h *hcstest.Host, _ *hcstest.IdleVM) { h.Send(hcs.EventServiceLost, "") }, hypervisor.Crashed},
		"no document":     {func(h *hcstest.Host, _ *hcstest.IdleVM) { h.Send(hcs.EventExited, "") }, hypervisor.Crashed},
		"full disk":       {func(h *hcstest.Host, _ *hcstest.IdleVM) { h.Send(hcs.EventExited, `{"Status":-2147024784}`) }, hypervisor.HostDiskFull},
		"panic": {func(h *hcstest.Host, vm *hcstest.IdleVM) {
			h.Send(hcs.EventCrashInitiated, "{}")
			vm.Exit("UnexpectedExit")
		}, hypervisor.PoweredOff},
	} {
		vm, host := hcstest.NewIdleVM(), hcstest.New()
		host.Power = func(hcstest.Document) (hcstest.VM, error) { return vm, nil }
		b := newBench(t, host, kinds[2])
		m := b.mustBoot()
		c.end(host, vm)
		if exit := m.Wait(); exit.Cause != c.want {
			t.Errorf("%s: %+v", name, exit)
		}
		_, dialErr := m.Dial(t.Context())
		if dialErr == nil || m.(hypervisor.Pauser).Pause(t.Context()) == nil || m.Stop(t.Context()) != nil || m.Wait().Cause != c.want {
			t.Errorf("%s: the machine does not stay ended", name)
		}
		b.expectNothingLeft(name)
	}
}

// talker is a machine whose console the test writes.
type talker struct {
	*hcstest.IdleVM
	console io.ReadCloser
}

func (v talker) Console() io.ReadCloser { return v.console }

func TestTheConsoleIsKeptAndNeverWaitedOn(t *testing.T) {
	console, guest := io.Pipe()
	b := newBench(t, hcstest.New(), kinds[0])
	b.host.Power = func(hcstest.Document) (hcstest.VM, error) { return talker{hcstest.NewIdleVM(), console}, nil }
	m := b.mustBoot()
	_, err := io.WriteString(guest, strings.Repeat("x", 1<<20)+"last words")
	must(t, errors.Join(err, m.Stop(t.Context())))
	if exit := m.Wait(); !strings.HasSuffix(exit.Log, "last words") || len(exit.Log) > 32<<10 || exit.Cause != hypervisor.Stopped {
		t.Errorf("cause %d, with a log of %d bytes", exit.Cause, len(exit.Log))
	}
	b.expectNothingLeft("with the pipe still open")
}

func TestLeftoversAreFoundByOwner(t *testing.T) {
	for n := 1; ; n++ {
		host := hcstest.New()
		ours, theirs := newBench(t, host, kinds[2]), newBench(t, host, kinds[2])
		ours.mustBoot()
		host.Orphan()
		other := theirs.mustBoot()
		failed := failAt(host, n, func() error { return hcs.ErrOutOfMemory })
		if err := ours.Reap(t.Context(), ours.spec.Owner); (err == nil) != (failed() == "") {
			t.Errorf("with a failure at %q: %v", failed(), err)
		}
		host.Before = nil
		must(t, ours.Reap(t.Context(), ours.spec.Owner))
		if left := host.Documents(); len(left) != 1 || filepath.Dir(left[0].VirtualMachine.Devices.Scsi["0"].Attachments[0].Path) != theirs.spec.Dir {
			t.Fatalf("left: %+v", left)
		}
		must(t, other.Stop(t.Context()))
		ours.expectNothingLeft(failed())
		if failed() == "" {
			return
		}
	}
}

func TestProbeSaysWhatToMend(t *testing.T) {
	for _, c := range []struct {
		refusal error
		change  func(*winhost.Facts)
		want    string
	}{
		{nil, func(*winhost.Facts) {}, ""},
		{nil, func(f *winhost.Facts) { f.Hypervisor = false }, "firmware"},
		{hcs.ErrNoService, func(f *winhost.Facts) { f.Features = nil }, "Virtual Machine Platform is turned off"},
		{hcs.ErrNoService, func(f *winhost.Facts) { f.RebootPending = true }, "restart"},
		{hcs.ErrNotPermitted, func(f *winhost.Facts) { f.Group = winhost.NotMember }, "not in the group"},
		{hcs.ErrNotPermitted, func(f *winhost.Facts) { f.Edition = "Core" }, "installs QEMU"},
		{hcs.HRESULT(0xC037011B), func(*winhost.Facts) {}, "installs QEMU"},
		{hcs.HRESULT(0x80004005), func(*winhost.Facts) {}, "0x80004005"},
	} {
		b := newBench(t, hcstest.New(), kinds[0])
		c.change(&b.host.Computer)
		failAt(b.host, 3, func() error { return c.refusal })
		status := b.Probe(t.Context())
		if (len(status.Accelerators) == 1) != (c.want == "") || !strings.Contains(status.Detail+status.Hint, c.want) || status.Version != "HCS schema 2.3" {
			t.Errorf("%v: %+v", c.refusal, status)
		}
		refused := errors.Is(c.refusal, hcs.ErrNotPermitted) || errors.Is(c.refusal, hcs.HRESULT(0xC037011B))
		if c.refusal != nil && !errors.Is(status.Cause, c.refusal) || status.Refused != refused {
			t.Errorf("%v is not passed on: %+v", c.refusal, status)
		}
		// The daemon must start on such a computer too.
		failAt(b.host, 3, func() error { return c.refusal })
		must(t, b.Reap(t.Context(), b.spec.Owner))
		b.expectNothingLeft(c.want)
	}
}

func TestAFailureIsInPlainWords(t *testing.T) {
	for code, want := range map[hcs.HRESULT]string{
		0x80370114: "belljar setup", 0x80370102: "firmware", 0xC0351000: "firmware", 0x8037011B: "sign out", 0xC037011B: "sign out",
		0x80070005: "NTFS", 0x80070569: "log on as a service", 0x8037010D: "Update Windows", 0x800705AF: "memory_mb", 0x80070070: "Free some space",
		0x80070020: "Another program", 0xC03A001A: "compress", 0xC03A000E: "Import the image again", 0x81234567: "0x81234567",
	} {
		b := newBench(t, hcstest.New(), kinds[2])
		b.host.Before = func(call string) error {
			if call == "WaitForOperationResult" {
				return code
			}
			return nil
		}
		_, err := b.boot(t.Context())
		failure, ok := errors.AsType[*hypervisor.Failure](err)
		if !ok || !strings.Contains(failure.Detail+failure.Hint, want) || failure.Hint == "" || !strings.Contains(failure.Cause.Error(), "told to fail") || strings.Contains(failure.Hint, "qemu") {
			t.Errorf("%v: %v", code, err)
		}
	}
}

func TestScratchGrowsAndNeverShrinks(t *testing.T) {
	b := newBench(t, hcstest.New(), kinds[0])
	b.host.Before = func(string) error { return hcs.ErrDiskFull }
	if _, err := b.Scratch(t.Context(), b.spec.Dir, 1<<20); !errors.Is(err, hcs.ErrDiskFull) {
		t.Errorf("on a full disk: %v", err)
	}
	b.host.Before = nil
	must(t, os.WriteFile(filepath.Join(b.spec.Dir, "new.vhdx"), []byte("left by a crash"), 0o600))
	for _, c := range []struct{ ask, want int64 }{{16, 16}, {48, 48}, {32, 48}} {
		path, err := b.Scratch(t.Context(), b.spec.Dir, c.ask<<20)
		must(t, err)
		must(t, hcstest.QemuImg("check", "-f", "vhdx", path))
		if got, err := disk.ReadVHDX(path); err != nil || got.Bytes != c.want<<20 {
			t.Errorf("%+v: %+v, %v", c, got, err)
		}
	}
	b.expectNothingLeft("at the end")
}
