//go:build guest

// Package hcs runs the real hcs back end, with QEMU behind the stand-in for Windows.
package hcs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/e2e/rig"
	"belljar/e2e/rig/inprocess"
	"belljar/hypervisor"
	"belljar/hypervisor/conformance"
	"belljar/hypervisor/qemu"
	"belljar/winsandbox/hcs"
	"belljar/winsandbox/hcs/hcstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// linkedImage is the desktop image in a store of the test's own, where its VHD is made.
func linkedImage(t *testing.T) (*image.Store, *image.Image) {
	t.Helper()
	shared, err := image.NewStore(rig.Images(t)).Ensure(t.Context(), "linux", nil)
	must(t, err)
	store, from := image.NewStore(t.TempDir()), filepath.Dir(shared.Root())
	to := filepath.Join(store.Dir(), filepath.Base(from))
	files, err := os.ReadDir(from)
	must(t, errors.Join(err, os.Mkdir(to, 0o700)))
	for _, file := range files {
		must(t, os.Symlink(filepath.Join(from, file.Name()), filepath.Join(to, file.Name())))
	}
	img, err := store.Get(shared.Digest)
	must(t, err)
	return store, img
}

func TestHCS(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the stand-in boots only a kernel that is given directly, as on x86-64")
	}
	store, img := linkedImage(t)
	// These take the place of hv_storvsc and hv_sock.
	bridge := rig.VsockBridge(t, img.Root(), "hyperv", "drivers/scsi/virtio_scsi", "net/vmw_vsock/vmw_vsock_virtio_transport_common")
	agent := filepath.Join(rig.Bin(t), rig.AgentName)
	newHost := func(t *testing.T) *hcstest.Host {
		host := hcstest.New()
		host.Power = func(d hcstest.Document) (hcstest.VM, error) { return power(d, bridge) }
		t.Cleanup(func() {
			if faults := host.Faults(); len(faults) > 0 {
				t.Errorf("%q", faults)
			}
		})
		return host
	}
	t.Run("the initramfs holds the drivers", func(t *testing.T) { holdsDrivers(t, img, agent) })
	t.Run("conformance", func(t *testing.T) { conforms(t, newHost(t), store, agent) })
	t.Run("through the API", func(t *testing.T) { serves(t, newHost(t), store, agent) })
}

func holdsDrivers(t *testing.T, img *image.Image, agent string) {
	spec, err := machine.NewLauncher(machine.Options{Agent: agent}).Prepare(t.Context(), hcs.New(hcstest.New(), "amd64"),
		machine.Config{Plan: machine.Plan{Image: img}, Dir: t.TempDir(), DiskGB: 1}, nil)
	must(t, err)
	initrd, err := os.ReadFile(spec.Kernel.Initrd)
	must(t, err)
	_, modules, _ := strings.Cut(string(initrd), "modules/hyperv/")
	// Each needs those before it.
	for _, name := range []string{"hv_vmbus", "scsi_mod", "scsi_transport_fc", "hv_storvsc", "vsock", "hv_sock", "sd_mod", "overlay"} {
		var found bool
		if _, modules, found = strings.Cut(modules, "-"+name+".ko\x00"); !found {
			t.Fatalf("%s is missing, or out of order", name)
		}
	}
}

func conforms(t *testing.T, host *hcstest.Host, store *image.Store, agent string) {
	backend, owner := hcs.New(host, "amd64"), t.TempDir()
	launcher := machine.NewLauncher(machine.Options{Backends: []hypervisor.Backend{backend}, Images: store, Owner: owner, Agent: agent})
	plan, err := launcher.Plan(t.Context(), machine.PlanRequest{Image: "linux"}, nil)
	must(t, err)
	config := machine.Config{Plan: plan, ID: "one", Dir: filepath.Join(owner, "one"), CPUs: 2, MemoryMB: 1024, Screen: client.Screen{Width: 800, Height: 600}}
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	conformance.Run(ctx, conformance.Subject{Backend: backend, Spec: func(ctx context.Context, secret []byte, diskGB int) (hypervisor.Spec, error) {
		config.DiskGB = diskGB
		return launcher.Prepare(ctx, backend, config, secret)
	}}, func(r conformance.Result) {
		t.Logf("%s %s %v %s", r.Outcome, r.Name, r.Took.Round(time.Millisecond), r.Detail)
		if r.Outcome == conformance.Failed {
			t.FailNow()
		}
		if r.Outcome != conformance.Passed && !strings.Contains(r.Detail, "Windows") && !strings.Contains(r.Detail, "cannot save memory") {
			t.Fail()
		}
	})
	must(t, hcstest.QemuImg("check", "-r", "all", filepath.Join(config.Dir, "scratch.vhdx")))
}

func serves(t *testing.T, host *hcstest.Host, store *image.Store, agent string) {
	t.Setenv("BELLJAR_IMAGES", store.Dir())
	var refuse atomic.Bool
	host.Before = func(call string) error {
		if call == "StartComputeSystem" && refuse.Load() {
			return hcs.HRESULT(0xC03A001A)
		}
		return nil
	}
	c := inprocess.Serve(t, agent, hcs.New(host, "amd64"), qemu.New())
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()

	refuse.Store(true)
	if _, err := c.Create(ctx, client.CreateRequest{}); !client.IsCode(err, client.CodeUnavailable) || !strings.Contains(err.Error(), "sparse, compressed or encrypted") {
		t.Errorf("a refused start: %v", err)
	}
	refuse.Store(false)
	s, err := c.Create(ctx, client.CreateRequest{})
	must(t, err)
	if s.Runtime != "hcs" || !s.HardwareIsolated || !strings.Contains(s.RuntimeReason, "hcs is the best") {
		t.Errorf("%+v", s)
	}
	_, suspendErr := c.Suspend(ctx, s.ID)
	_, resumeErr := c.Resume(ctx, s.ID)
	must(t, errors.Join(suspendErr, resumeErr))

	_, err = c.Exec(ctx, s.ID, client.ExecRequest{Command: "echo kept > ~/unsynced"})
	must(t, err)
	fork, err := c.Create(ctx, client.CreateRequest{From: s.ID})
	must(t, err)
	if result, err := c.Exec(ctx, fork.ID, client.ExecRequest{Command: "cat ~/unsynced"}); err != nil || result.Stdout != "kept\n" || !strings.Contains(fork.Notice, "disk alone") {
		t.Errorf("a fork has the notice %q, and answers %+v, %v", fork.Notice, result, err)
	}
	must(t, c.Delete(ctx, fork.ID))

	const sockets = `python3 -c 'import socket; socket.socket(socket.AF_UNIX); socket.socket(socket.AF_VSOCK)' 2>&1 | tail -1; ls -l /proc/self/fd | grep -c socket`
	for _, root := range []bool{false, true} {
		result, err := c.Exec(ctx, s.ID, client.ExecRequest{Command: sockets, Root: root})
		if must(t, err); result.Stdout != "PermissionError: [Errno 1] Operation not permitted\n0\n" {
			t.Errorf("a program can make a vsock socket, or has the listener: %+v", result)
		}
	}

	// The guest may be gone before it answers.
	_, _ = c.Exec(ctx, s.ID, client.ExecRequest{Command: "kill -9 $(pgrep -f '^belljar-guest hyperv')", Root: true})
	rig.Eventually(t, time.Minute, func() error {
		if s, err = c.Get(ctx, s.ID); err != nil || !strings.Contains(s.StopReason, "shut down") {
			return errors.Join(err, errors.New("it has not stopped for the right reason"))
		}
		return nil
	})
	must(t, c.Delete(ctx, s.ID))
}
