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
	"belljar/app/image"
	"belljar/app/selftest"
	"belljar/e2e/rig"
	"belljar/e2e/rig/inprocess"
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

// losesNothing goes through the API, as a user would.
func losesNothing(t *testing.T, host mac, store *image.Store, agent string) {
	t.Setenv("BELLJAR_IMAGES", store.Dir())
	c := inprocess.Serve(t, agent, vzmac.New(host))
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	doctor, err := c.Doctor(ctx)
	if must(t, err); len(doctor.Checks) != 4 || !doctor.Runtimes[0].HardwareIsolated {
		t.Errorf("%+v", doctor)
	}
	s, err := c.Create(ctx, client.CreateRequest{})
	must(t, err)
	run := func(command string) string {
		result, err := c.Exec(ctx, s.ID, client.ExecRequest{Command: command})
		must(t, err)
		return result.Stdout
	}
	run("echo kept >/dev/shm/mark")

	lock := filepath.Join(string(host), lockedFile)
	must(t, os.WriteFile(lock, nil, 0o600))
	s, err = c.Suspend(ctx, s.ID)
	if must(t, err); !s.Suspended || s.Saved || !strings.Contains(s.Notice, "Unlock the Mac") {
		t.Fatalf("suspended on a locked Mac: %+v", s)
	}
	must(t, os.Remove(lock))
	s, err = c.Suspend(ctx, s.ID)
	if must(t, err); !s.Saved {
		t.Fatalf("suspended once it is unlocked: %+v", s)
	}

	must(t, os.WriteFile(lock, nil, 0o600))
	if _, err := c.Resume(ctx, s.ID); err == nil || !strings.Contains(err.Error(), "while the Mac is locked") {
		t.Fatalf("resumed on a locked Mac: %v", err)
	}
	must(t, os.Remove(lock))
	_, err = c.Resume(ctx, s.ID)
	must(t, err)
	mark, clock, _ := strings.Cut(run("cat /dev/shm/mark; date +%s"), "\n")
	if seconds, _ := strconv.ParseInt(strings.TrimSpace(clock), 10, 64); mark != "kept" || time.Since(time.Unix(seconds, 0)).Abs() > 3*time.Second {
		t.Errorf("after the restore, the mark is %q and the time %s", mark, clock)
	}

	host.signal(syscall.SIGKILL)
	rig.Eventually(t, 20*time.Second, func() error {
		if s, err = c.Get(ctx, s.ID); err != nil || !strings.Contains(s.StopReason, "crashed or was killed") {
			return errors.Join(err, errors.New("it has not stopped for the right reason"))
		}
		return nil
	})
	must(t, c.Delete(ctx, s.ID))
}
