//go:build unix

package vzmac

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/hypervisor"
	"belljar/vzmac/description"
	"belljar/vzmac/protocol"
)

func refuse(call string, code int, text string) script {
	return script{Fail: map[string]*protocol.Error{call: {Domain: protocol.DomainVZ, Code: code, Text: text}}}
}

func TestAMachineRunsPausesAndStops(t *testing.T) {
	m := newMac(t)
	spec := m.linux("a")
	spec.CPUs = 64
	vm := m.start(spec)
	assert.Regexp(t, `^\[PATH=\S+ HOME=\S* TMPDIR=\S+\]$`, m.ask(vm, "env"))
	m.awaitCall("Disconnected")
	pauser := vm.(hypervisor.Pauser)
	for _, step := range []func(context.Context) error{pauser.Resume, pauser.Pause, pauser.Pause, pauser.Resume, vm.Stop, vm.Stop} {
		require.NoError(t, step(t.Context()))
	}
	calls, running := m.calls()
	assert.Equal(t, []string{"NewMachine 8 1024", "Start", "CheckSaving", "Connect 770", "Disconnected", "Pause", "Resume", "Stop"}, calls)
	assert.Empty(t, running)
	assert.Equal(t, hypervisor.Stopped, vm.Wait().Cause)
	assert.NoFileExists(t, filepath.Join(spec.Dir, initrdFile), "it holds the boot's secret")
	_, err := vm.Dial(t.Context())
	assert.Error(t, err)
}

func TestEachEndHasItsCause(t *testing.T) {
	boot := "print " + description.BootLine
	for lines, want := range map[string]hypervisor.Cause{
		"print last words\npoweroff":           hypervisor.PoweredOff,
		"print last words\nfail":               hypervisor.Crashed,
		boot + "\nprint last words\n" + boot:   hypervisor.PoweredOff,
		boot + "\nprint last words\n" + "fail": hypervisor.Crashed,
	} {
		t.Run("", func(t *testing.T) {
			m := newMac(t)
			vm := m.start(m.linux("a"))
			m.tell(vm, lines)
			assert.Equal(t, want, vm.Wait().Cause, lines)
			assert.Contains(t, vm.Wait().Log, "last words")
		})
	}
}

func TestBootsAreCountedHoweverTheConsoleIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{description.BootLine, "[belljar-is", "announce=belljar-is-booting", "\r\n"})).Draw(t, "parts")
		spec := hypervisor.Spec{OS: hypervisor.Linux, Memory: rapid.SampledFrom([]string{"", "saved"}).Draw(t, "memory")}
		c, text := newConsole(spec), strings.Join(parts, "")
		boots := strings.Count(text, description.BootLine)
		for text != "" {
			n := rapid.IntRange(1, len(text)).Draw(t, "n")
			_, _ = c.Write([]byte(text[:n]))
			text = text[n:]
		}
		assert.Equal(t, boots > 1 || boots == 1 && spec.Memory != "", len(c.rebooted) == 1)
	})
}

func TestAFullDiskStopsOnlyARunningMachine(t *testing.T) {
	m := newMac(t)
	running, paused := m.start(m.linux("a")), m.start(m.linux("b"))
	require.NoError(t, paused.(hypervisor.Pauser).Pause(t.Context()))
	m.free.Store(1 << 20)
	assert.Equal(t, hypervisor.HostDiskFull, running.Wait().Cause)
	time.Sleep(spaceInterval)
	m.free.Store(100e9)
	assert.NoError(t, paused.(hypervisor.Pauser).Resume(t.Context()))
}

func TestTheStream(t *testing.T) {
	m := newMac(t)
	vm := m.start(m.linux("a"))

	m.direct(refuse("Connect", 54, "Connection reset by peer"))
	_, err := vm.Dial(t.Context())
	require.ErrorContains(t, err, "reset by peer")

	m.direct(script{SlowConnect: 1500 * time.Millisecond})
	_, err = vm.Dial(t.Context())
	require.ErrorContains(t, err, "did not answer")
	m.awaitCall("Disconnected") // The connection that came late.
	m.direct(script{})

	_, err = io.ReadAll(m.tell(vm, "hang-up"))
	require.NoError(t, err)

	// Closing frees a read and a write on a guest that takes nothing, and the next stream works.
	stream, ended := m.tell(vm, "deaf"), make(chan error)
	for _, blocks := range []func([]byte) (int, error){stream.Read, stream.Write} {
		go func() {
			_, err := blocks(make([]byte, 16<<20))
			ended <- err
		}()
	}
	time.Sleep(100 * time.Millisecond)
	require.NoError(t, stream.Close())
	require.Error(t, <-ended)
	require.Error(t, <-ended)
	for range 200 {
		require.Equal(t, "hello", m.ask(vm, "hello"))
	}
}

func TestAHelperThatCrashesIsReported(t *testing.T) {
	m := newMac(t)
	m.direct(script{Crash: "Start"})
	_, err := m.Start(t.Context(), m.macOS("a"))
	m.worded(err, "crashed")
	assert.ErrorContains(t, err, "NSInternalInconsistencyException")

	m.direct(script{Crash: "Pause"})
	vm := m.start(m.macOS("a"))
	m.worded(vm.(hypervisor.Pauser).Pause(t.Context()), "crashed")
	assert.Equal(t, hypervisor.Crashed, vm.Wait().Cause)
	assert.Contains(t, vm.Wait().Log, "NSInternalInconsistencyException")
}

func TestAHelperThatHangsAtTheStartIsKilled(t *testing.T) {
	m := newMac(t)
	m.direct(script{Hang: "Start"})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := m.Start(ctx, m.macOS("a"))
	m.worded(err, "did not answer")
	_, running := m.calls()
	assert.Empty(t, running)
}

func TestAHelperThatHangsLaterIsKilled(t *testing.T) {
	m := newMac(t)
	m.direct(script{Hang: "Pause"})
	vm := m.start(m.linux("a"))
	stream := m.dial(vm)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	m.worded(vm.(hypervisor.Pauser).Pause(ctx), "did not answer")
	m.awaitCall("Pause")
	go func() { _, _ = stream.Write(make([]byte, 16<<20)) }() // It fills the socket.
	require.NoError(t, vm.Stop(t.Context()))
	assert.Equal(t, hypervisor.Stopped, vm.Wait().Cause)
}

func TestAHelperThatIsMissingOrNoProgramIsReported(t *testing.T) {
	m := newMac(t)
	for path, detail := range map[string]string{"": "is missing", m.path("gone"): "cannot be started", m.path("root"): "cannot be started", "/usr/bin/true": "crashed"} {
		m.facts.Helper = path
		_, err := m.Start(t.Context(), m.macOS("a"))
		m.worded(err, detail)
		_, err = m.Start(t.Context(), m.linux("b"))
		m.worded(err, detail)
		assert.NoFileExists(t, m.path("b/"+initrdFile))
	}
}

func TestNoDescriptorIsLeft(t *testing.T) {
	// The parallel tests wait meanwhile, but for the one that this runs.
	open := func() int {
		entries, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(entries)
	}
	round := func(t *testing.T) {
		t.Run("", func(t *testing.T) {
			m := newMac(t)
			m.ask(m.start(m.linux("a")), "hello")
			m.direct(script{Crash: "Start"})
			_, crashed := m.Start(t.Context(), m.linux("b"))
			m.facts.Helper = m.path("gone")
			_, missing := m.Start(t.Context(), m.linux("b"))
			assert.True(t, crashed != nil && missing != nil)
		})
	}
	t.Run("first", round)
	before := open()
	t.Run("second", round)
	assert.LessOrEqual(t, open(), before)
}

func TestAHelperEndsWithItsDaemonOrIsReaped(t *testing.T) {
	for _, hang := range []string{"", "Stop"} {
		t.Run(hang, func(t *testing.T) {
			m := newMac(t)
			m.direct(script{Hang: hang})
			daemon := exec.Command(m.path("daemon"))
			output, err := daemon.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, daemon.Start())
			line, _ := bufio.NewReader(output).ReadString('\n')
			_, _ = daemon.Process.Kill(), daemon.Wait()
			require.Equal(t, "<nil>\n", line)
			m.awaitCall("Stop")
			if hang != "" {
				_, err := m.Start(t.Context(), m.linux("held"))
				assert.True(t, m.worded(err, "still in use"))
				require.NoError(t, m.Reap(t.Context(), m.dir))
			}
			m.awaitNoHelper()
			m.direct(script{})
			m.start(m.linux("held"))
		})
	}
}

func TestSavingAndRestoring(t *testing.T) {
	m := newMac(t)
	spec := m.linux("a")
	vm := m.start(spec)
	spec.Memory = t.TempDir()

	m.direct(refuse("Save", codeSave, `The virtual machine failed to save with error "permission denied".`))
	m.worded(vm.(hypervisor.Saver).Save(t.Context(), spec.Memory), "locked")
	left, _ := os.ReadDir(spec.Memory)
	assert.Empty(t, left)
	m.direct(script{})
	require.NoError(t, vm.(hypervisor.Saver).Save(t.Context(), spec.Memory))
	require.NoError(t, vm.Stop(t.Context()))
	require.NoError(t, os.Remove(spec.Kernel.Initrd))

	for _, c := range []struct {
		script
		lost, later bool
	}{
		{refuse("Restore", codeRestore, "permission denied"), false, true},
		{refuse("Restore", codeLimit, ""), false, true},
		{refuse("NewMachine", codeConfiguration, ""), false, false},
		{refuse("Restore", codeRestore, "invalid argument"), true, false},
		{script{Crash: "Restore"}, true, false},
		{script{Intel: true}, true, false},
	} {
		m.direct(c.script)
		_, err := m.Start(t.Context(), spec)
		m.worded(err, "")
		assert.Equal(t, c.lost, errors.Is(err, hypervisor.ErrNotRestored), "%v", err)
		assert.Equal(t, c.later, errors.Is(err, hypervisor.ErrRestoreLater), "%v", err)
	}
	m.direct(script{})
	other := m.linux("b")
	other.Memory = spec.Memory
	_, err := m.Start(t.Context(), other)
	assert.ErrorIs(t, err, hypervisor.ErrNotRestored, "it has another identity")
	assert.Equal(t, "hello", m.ask(m.start(spec), "hello"))
}

func TestOnlyAMachineThatCanBeSavedIsASaver(t *testing.T) {
	m := newMac(t)
	for id, s := range map[string]script{"a": {Intel: true}, "b": refuse("CheckSaving", codeNotSupported, "")} {
		m.direct(s)
		vm := m.start(m.linux(id))
		assert.NotImplements(t, (*hypervisor.Saver)(nil), vm)
		assert.Implements(t, (*hypervisor.Pauser)(nil), vm)
	}
}
