//go:build guest

// Package vz runs the real vz back end and the real helper, with QEMU in place
// of the calls to Apple's framework. The helper is this test's own program, so
// the stand-in is in nothing that is shipped.
package vz

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/selftest"
	"belljar/e2e/rig"
	"belljar/guest/wire"
	"belljar/hypervisor"
	"belljar/hypervisor/conformance"
	"belljar/vzmac"
	"belljar/vzmac/helper"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "belljar-vz" {
		helper.Main(launcher{})
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mac is an Intel Mac, but for being able to save. It is the helper's folder.
type mac string

func (m mac) Facts(context.Context) vzmac.Facts {
	return vzmac.Facts{Version: "15.1", Build: "24B83", Chip: "QEMU", Arch: runtime.GOARCH, Hypervisor: true, Helper: filepath.Join(string(m), "belljar-vz")}
}

func (mac) FreeBytes(string) (int64, error) { return 100e9, nil }

// processes lists the helpers and their QEMUs.
func (m mac) processes() (pids []int) {
	helpers, _ := exec.Command("ps", "-ww", "-e", "-o", "pid=,args=").Output()
	for line := range strings.Lines(string(helpers)) {
		fields := strings.Fields(line)
		dir, _ := os.Readlink("/proc/" + fields[0] + "/cwd")
		if pid, _ := strconv.Atoi(fields[0]); strings.HasPrefix(fields[1], string(m)) || strings.HasPrefix(dir, string(m)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (m mac) signal(signal syscall.Signal) {
	for _, pid := range m.processes() {
		_ = syscall.Kill(pid, signal)
	}
}

func TestVZ(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the stand-in is a PC")
	}
	store := image.NewStore(rig.Images(t))
	img, err := store.Ensure(t.Context(), "linux", nil)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	host := mac(t.TempDir())
	must(t, os.Symlink(self, host.Facts(t.Context()).Helper))
	must(t, os.WriteFile(filepath.Join(string(host), bridgeFile), rig.VsockBridge(t, img.Root(), "vz"), 0o600))
	agent := filepath.Join(rig.Bin(t), rig.AgentName)

	t.Run("self-test", func(t *testing.T) { passesSelftest(t, host, store, agent) })
	t.Run("a locked Mac", func(t *testing.T) { losesNothing(t, host, store, agent) })
	rig.Eventually(t, 5*time.Second, func() error {
		if len(host.processes()) > 0 {
			return errors.New("a helper or its machine is left")
		}
		return nil
	})
}

// passesSelftest runs the conformance suite and its trials as a Mac would.
func passesSelftest(t *testing.T, host mac, store *image.Store, agent string) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.BootTimeout)
	defer cancel()
	sleep := func(context.Context) error {
		host.signal(syscall.SIGSTOP)
		time.Sleep(time.Second)
		host.signal(syscall.SIGCONT)
		return nil
	}
	report, err := selftest.Run(ctx, selftest.Options{
		Backends: []hypervisor.Backend{vzmac.New(host)}, Runtime: "vz", Images: store, Home: t.TempDir(), Agent: agent,
		Mac: &conformance.Trials{Redials: 5, DiskMB: 16, Sleep: sleep},
		Finished: func(_ string, c selftest.Case) {
			t.Logf("%s %s %d ms %s", c.Outcome, c.Name, c.TookMS, c.Detail)
			if c.Outcome == conformance.Failed {
				cancel()
			}
			if c.Outcome != conformance.Passed && !strings.Contains(c.Name, "macOS") {
				t.Fail()
			}
		},
	})
	must(t, err)
	answers := map[string]int{}
	for _, q := range report.Questions {
		t.Logf("%s: %s %.200q", q.Answer, q.Question, q.Evidence)
		answers[q.Answer]++
	}
	if !report.Passed || answers[selftest.Yes] == 0 || answers[selftest.No] > 0 || len(report.Runtimes[0].Checks) != 4 {
		t.Errorf("%+v", report)
	}
}

func losesNothing(t *testing.T, host mac, store *image.Store, agent string) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	owner := t.TempDir()
	l := machine.NewLauncher(machine.Options{Backends: []hypervisor.Backend{vzmac.New(host)}, Images: store, Owner: owner, Agent: agent})
	plan, err := l.Plan(ctx, machine.PlanRequest{Image: "linux"}, nil)
	must(t, err)
	config := machine.Config{Plan: plan, ID: "one", Dir: filepath.Join(owner, "one"), CPUs: 2, MemoryMB: 768, DiskGB: 1, Screen: client.Screen{Width: 800, Height: 600}}
	m, err := l.Boot(ctx, config, nil)
	must(t, err)
	defer m.Kill()
	run := func(m *machine.Machine, command string) string {
		var output strings.Builder
		_, err := m.Guest().Exec(ctx, wire.Exec{Command: command}, &output, &output)
		must(t, err)
		return output.String()
	}
	run(m, "echo kept >/dev/shm/mark")

	lock := filepath.Join(string(host), lockedFile)
	saysLocked := func(err error) {
		t.Helper()
		if err == nil || errors.Is(err, machine.ErrMemoryLost) || fault.From(err).Hint != "Unlock the Mac, and try again." {
			t.Fatalf("on a locked Mac: %v", err)
		}
		must(t, os.Remove(lock))
	}
	config.Memory = t.TempDir()
	must(t, os.WriteFile(lock, nil, 0o600))
	saysLocked(m.Save(ctx, config.Memory))
	must(t, m.Resume(ctx))
	must(t, m.Save(ctx, config.Memory))
	m.Kill()

	must(t, os.WriteFile(lock, nil, 0o600))
	_, err = l.Boot(ctx, config, nil)
	saysLocked(err)
	m, err = l.Boot(ctx, config, nil)
	must(t, err)
	defer m.Kill()
	mark, clock, _ := strings.Cut(run(m, "cat /dev/shm/mark; date +%s"), "\n")
	if seconds, _ := strconv.ParseInt(strings.TrimSpace(clock), 10, 64); mark != "kept" || time.Since(time.Unix(seconds, 0)).Abs() > 3*time.Second {
		t.Errorf("after the restore, the mark is %q and the time %s", mark, clock)
	}
}
