//go:build unix

package vzmac

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"belljar/hypervisor"
	"belljar/vzmac/helper"
)

// TestMain is also the helper, and a daemon that holds a machine until it is killed.
func TestMain(m *testing.M) {
	switch name := filepath.Base(os.Args[0]); {
	case name == "daemon":
		host := newHost(filepath.Dir(os.Args[0]))
		_, err := New(host).Start(context.Background(), linuxSpec(host.dir, "held"))
		fmt.Println(err)
		time.Sleep(time.Minute)
	case name != "belljar-vz":
		goleak.VerifyTestMain(m)
	case readScript().Intel:
		helper.Main(intel{})
	default:
		helper.Main(silicon{})
	}
}

// host is a Mac whose helper is this program.
type host struct {
	dir   string
	facts Facts
	free  atomic.Int64
}

func newHost(dir string) *host {
	h := &host{dir: dir, facts: Facts{
		Version: "15.1", Build: "24B83", Chip: "Apple M2", Arch: "arm64", Hypervisor: true, Helper: filepath.Join(dir, "belljar-vz"),
	}}
	h.free.Store(100e9)
	return h
}

func (h *host) Facts(context.Context) Facts     { return h.facts }
func (h *host) FreeBytes(string) (int64, error) { return h.free.Load(), nil }

// mac is a test's back end. No helper may outlive the test.
type mac struct {
	*Backend
	*host
	t *testing.T
}

func newMac(t *testing.T) mac {
	t.Parallel()
	h := newHost(filepath.Join(t.TempDir(), "Application Support é"))
	m := mac{New(h), h, t}
	self, err := os.Executable()
	require.NoError(t, errors.Join(err, os.MkdirAll(m.path("bundle"), 0o700), os.Symlink(self, h.facts.Helper), os.Symlink(self, m.path("daemon"))))
	sector := strings.Repeat("x", 512)
	for name, content := range map[string]string{
		"kernel": strings.Repeat("\x00", 0x38) + "ARMd", "initrd": "secret", "root": sector, "scratch": sector,
		"bundle/Disk.img": sector, "bundle/AuxiliaryStorage": "nvram", "bundle/HardwareModel": "model", "bundle/MachineIdentifier": "the base's",
	} {
		require.NoError(t, os.WriteFile(m.path(name), []byte(content), 0o400))
	}
	t.Cleanup(func() {
		m.awaitNoHelper()
		assert.Empty(t, m.macs, "a place for a macOS guest is still taken")
	})
	return m
}

func (m mac) path(name string) string { return filepath.Join(m.dir, name) }

func (m mac) direct(s script) {
	data, err := json.Marshal(s)
	require.NoError(m.t, errors.Join(err, os.WriteFile(m.path("script.new"), data, 0o600), os.Rename(m.path("script.new"), m.path("script"))))
}

// calls lists what the helpers have asked of the framework, and those that still run.
func (m mac) calls() (calls []string, running map[int]bool) {
	data, _ := os.ReadFile(m.path("calls"))
	running = map[int]bool{}
	for line := range strings.Lines(string(data)) {
		number, call, _ := strings.Cut(strings.TrimSpace(line), " ")
		calls = append(calls, call)
		// An orphan stays a zombie where process 1 collects none.
		stat, _ := os.ReadFile("/proc/" + number + "/stat")
		if pid, _ := strconv.Atoi(number); syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			running[pid] = true
		}
	}
	return calls, running
}

func (m mac) awaitCall(call string) {
	m.t.Helper()
	require.EventuallyWithT(m.t, func(t *assert.CollectT) {
		calls, _ := m.calls()
		assert.Contains(t, calls, call)
	}, patience, 10*time.Millisecond)
}

func (m mac) awaitNoHelper() {
	m.t.Helper()
	assert.EventuallyWithT(m.t, func(t *assert.CollectT) {
		_, running := m.calls()
		assert.Empty(t, running)
	}, patience, 10*time.Millisecond)
}

const patience = 30 * time.Second

func linuxSpec(owner, id string) hypervisor.Spec {
	in := func(name string) string { return filepath.Join(owner, name) }
	_ = os.MkdirAll(in(id), 0o700)
	return hypervisor.Spec{
		ID: id, Owner: owner, Dir: in(id), OS: hypervisor.Linux, CPUs: 2, MemoryMB: 1024, Root: in("root"), Scratch: in("scratch"),
		Kernel: &hypervisor.Kernel{Image: in("kernel"), Initrd: in("initrd")},
	}
}

func (m mac) linux(id string) hypervisor.Spec { return linuxSpec(m.dir, id) }

func (m mac) macOS(id string) hypervisor.Spec {
	return hypervisor.Spec{ID: id, Owner: m.dir, Dir: m.path(id), OS: hypervisor.MacOS, CPUs: 4, MemoryMB: 4096, Root: m.path("bundle")}
}

func (m mac) start(spec hypervisor.Spec) hypervisor.Machine {
	m.t.Helper()
	vm, err := m.Start(m.t.Context(), spec)
	require.NoError(m.t, err)
	m.t.Cleanup(func() { _ = vm.Stop(context.Background()) })
	return vm
}

func (m mac) dial(vm hypervisor.Machine) io.ReadWriteCloser {
	m.t.Helper()
	stream, err := vm.Dial(m.t.Context())
	require.NoError(m.t, err)
	return stream
}

// tell sends a line to the guest, and ask also reads one back.
func (m mac) tell(vm hypervisor.Machine, line string) io.ReadWriteCloser {
	stream := m.dial(vm)
	_, _ = fmt.Fprintln(stream, line) // The line may end the machine.
	return stream
}

func (m mac) ask(vm hypervisor.Machine, line string) string {
	m.t.Helper()
	stream := m.tell(vm, line)
	defer stream.Close()
	answer, err := bufio.NewReader(stream).ReadString('\n')
	require.NoError(m.t, err)
	return strings.TrimSpace(answer)
}

// worded checks that an error is in plain words, with a remedy and no path.
func (m mac) worded(err error, detail string) (busy bool) {
	m.t.Helper()
	failure, ok := errors.AsType[*hypervisor.Failure](err)
	require.True(m.t, ok, "%v", err)
	assert.Contains(m.t, failure.Detail, detail)
	assert.NotEmpty(m.t, failure.Hint)
	assert.NotContains(m.t, failure.Detail+failure.Hint, m.dir)
	return failure.Busy
}
