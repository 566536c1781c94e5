package wsb_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"belljar/guest/mailbox"
	"belljar/hypervisor"
	"belljar/winsandbox/wsb"
	"belljar/winsandbox/wsb/wsbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo is a guest that sends back what it gets.
func echo(ctx context.Context, c wsbtest.Config) {
	if len(c.Folders) > 0 {
		box := mailbox.Guest(filepath.Dir(c.Folders[0].Host))
		defer box.Close()
		go func() {
			if s, err := box.Accept(); err == nil {
				_, _ = io.Copy(s, s)
			}
		}()
	}
	<-ctx.Done()
}

type world struct {
	*testing.T
	windows *wsbtest.Windows
	backend *wsb.Backend
	spec    hypervisor.Spec
}

func newWorld(t *testing.T, cli bool) *world {
	owner := filepath.Join(t.TempDir(), "Zoë & Co's")
	w := &world{T: t, windows: wsbtest.New(cli, echo), spec: hypervisor.Spec{
		Owner: owner, Dir: filepath.Join(owner, "one"), OS: hypervisor.Windows, MemoryMB: 4096,
		Agent: &hypervisor.Agent{Program: filepath.Join(t.TempDir(), "agent"), Boot: []byte("{}")},
	}}
	w.backend = wsb.Hurried(w.windows)
	w.must(errors.Join(os.MkdirAll(w.spec.Dir, 0o700), os.WriteFile(w.spec.Agent.Program, []byte("MZ"), 0o600)))
	t.Cleanup(w.windows.PowerOff)
	return w
}

func onBoth(t *testing.T, test func(*world)) {
	t.Run("with the CLI", func(t *testing.T) { test(newWorld(t, true)) })
	t.Run("older Windows", func(t *testing.T) { test(newWorld(t, false)) })
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// start returns once bytes have crossed, and the window has been seen.
func (w *world) start() hypervisor.Machine {
	w.Helper()
	m, err := w.backend.Start(w.Context(), w.spec)
	w.must(err)
	w.Cleanup(func() { _ = m.Stop(context.Background()) })
	s, err := m.Dial(w.Context())
	w.must(err)
	_, _ = s.Write([]byte("hello"))
	got := make([]byte, 5)
	if _, err := io.ReadFull(s, got); string(got) != "hello" {
		w.Fatalf("got %q, %v", got, err)
	}
	for processes, _ := w.windows.Processes(); ; time.Sleep(time.Millisecond) {
		record, _ := os.ReadFile(filepath.Join(w.spec.Dir, "wsb.json"))
		if strings.Contains(string(record), fmt.Sprintf(`"pid":%d`, processes[len(processes)-1].PID)) {
			return m
		}
	}
}

func (w *world) out() string {
	_, c := w.windows.Running()
	return c.Folders[1].Host
}

func (w *world) ends(m hypervisor.Machine, want hypervisor.Cause) hypervisor.Exit {
	w.Helper()
	defer time.AfterFunc(20*time.Second, func() { _ = m.Stop(context.Background()) }).Stop()
	exit := m.Wait()
	if exit.Cause != want {
		w.Errorf("it ended with %+v, not cause %d", exit, want)
	}
	w.nothingIsLeft()
	return exit
}

func (w *world) nothingIsLeft() {
	w.Helper()
	id, _ := w.windows.Running()
	processes, _ := w.windows.Processes()
	if files, _ := os.ReadDir(w.spec.Dir); id != "" || len(processes)+len(files) > 0 {
		w.Errorf("left: the sandbox %q, the processes %v, the files %v", id, processes, files)
	}
}

func (w *world) refused(words string) {
	w.Helper()
	_, err := w.backend.Start(w.Context(), w.spec)
	if refusal, ok := errors.AsType[*hypervisor.Failure](err); !ok || !refusal.Busy || !strings.Contains(refusal.Detail, words) {
		w.Errorf("got %v", err)
	}
}

// usersOwn opens a sandbox as the user does, and returns a check that it is as it was.
func (w *world) usersOwn() (untouched func()) {
	id, program, args := uuid.NewString(), wsb.Classic, []string{filepath.Join(w.TempDir(), "mine.wsb")}
	w.must(os.WriteFile(args[0], []byte("<Configuration/>"), 0o600))
	if w.windows.Found.CLI != "" {
		_, err := w.windows.Run(w.Context(), wsb.CLI, "start", "--id", id, "--raw", "--config", "<Configuration/>")
		w.must(err)
		program, args = wsb.CLI, []string{"connect", "--id", id}
	}
	_, _, err := w.windows.Start(program, args...)
	w.must(err)
	before, _ := w.windows.Processes()
	return func() {
		w.Helper()
		id, _ := w.windows.Running()
		if after, _ := w.windows.Processes(); id == "" || !slices.Equal(before, after) {
			w.Errorf("the user's sandbox is now %q, with %v", id, after)
		}
	}
}

func TestAllIsOffAndOnlyTheOutboxIsWritable(t *testing.T) {
	onBoth(t, func(w *world) {
		m := w.start()
		_, c := w.windows.Running()
		for _, name := range []string{"Networking", "vGPU", "ClipboardRedirection", "AudioInput", "VideoInput", "PrinterRedirection"} {
			if c.Switch(name) != "Disable" {
				w.Errorf("%s is %s", name, c.Switch(name))
			}
		}
		if len(c.Folders) != 2 || !c.Folders[0].ReadOnly || c.Folders[1].ReadOnly || c.Memory != 4096 || c.Switch("ProtectedClient") != "Enable" {
			w.Errorf("got %+v", c)
		}
		name, inReadOnly := strings.CutPrefix(strings.Fields(c.Logon)[0], c.Folders[0].Sandbox+`\`)
		if program, _ := os.ReadFile(filepath.Join(c.Folders[0].Host, name)); !inReadOnly || string(program) != "MZ" {
			w.Errorf("%q does not run the agent from the read-only folder", c.Logon)
		}
		w.must(errors.Join(m.Stop(w.Context()), m.Stop(w.Context())))
		w.ends(m, hypervisor.Stopped)
		if _, err := m.Dial(w.Context()); err == nil {
			w.Error("a stopped sandbox can be dialled")
		}
	})
}

func TestOnlyOneRunsAtATime(t *testing.T) {
	onBoth(t, func(w *world) {
		m := w.start()
		w.refused("already has one")
		w.must(m.Stop(w.Context()))
		w.start()
	})
}

func TestTheUsersSandboxIsNeverTouched(t *testing.T) {
	onBoth(t, func(w *world) {
		// A record from before a restart of the host names the PIDs that the user's will get.
		stale := fmt.Sprintf(`{"version":1,"id":%q,"cli":%t,"processes":[{"pid":1004,"created":-5},{"pid":1008,"created":-4}]}`,
			uuid.NewString(), w.windows.Found.CLI != "")
		w.must(os.WriteFile(filepath.Join(w.spec.Dir, "wsb.json"), []byte(stale), 0o600))
		untouched := w.usersOwn()
		w.must(w.backend.Reap(w.Context(), w.spec.Owner))
		w.refused("did not start")
		untouched()
	})
}

func TestTheUserMayWinARaceToStart(t *testing.T) {
	w := newWorld(t, true)
	var untouched func()
	w.windows.Fail = func(command string) error {
		if command == "start" {
			w.windows.Fail = nil
			untouched = w.usersOwn()
		}
		return nil
	}
	w.refused("did not start")
	untouched()
}

func TestClosingTheWindowEndsIt(t *testing.T) {
	onBoth(t, func(w *world) {
		m := w.start()
		w.windows.CloseWindow()
		w.ends(m, hypervisor.Closed)
		w.start()
	})
}

func TestAStopFromOutsideIsNoticed(t *testing.T) {
	w := newWorld(t, true)
	m := w.start()
	w.windows.PowerOff()
	w.ends(m, hypervisor.Closed)
}

func TestAnAgentThatGivesUpIsHeard(t *testing.T) {
	onBoth(t, func(w *world) {
		m, out := w.start(), w.out()
		w.must(os.WriteFile(filepath.Join(out, mailbox.Log), []byte("no desktop"+strings.Repeat("!", 1<<20)), 0o600))
		w.must(os.WriteFile(filepath.Join(out, mailbox.Goodbye), nil, 0o600))
		if log := w.ends(m, hypervisor.PoweredOff).Log; !strings.Contains(log, "no desktop") || len(log) > 20<<10 {
			w.Errorf("the log has %d bytes: %.100s", len(log), log)
		}
	})
}

func TestALeftoverIsReaped(t *testing.T) {
	onBoth(t, func(w *world) {
		// The first daemon has lost sight of Windows, as if it had been killed.
		first := &severable{Host: w.windows}
		w.backend = wsb.Hurried(first)
		m := w.start()
		first.severed.Store(true)
		_ = m.Stop(w.Context())
		if id, _ := w.windows.Running(); id == "" {
			w.Fatal("there is nothing to reap")
		}
		w.must(wsb.Hurried(w.windows).Reap(w.Context(), w.spec.Owner))
		w.nothingIsLeft()
	})
}

type severable struct {
	wsb.Host
	severed atomic.Bool
}

func (s *severable) Processes() ([]wsb.Process, error) {
	if s.severed.Load() {
		return nil, errors.New("severed")
	}
	return s.Host.Processes()
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	for _, step := range []string{"list", "start", "after start", "open", "after open"} {
		t.Run(step, func(t *testing.T) {
			w := newWorld(t, true)
			var failed atomic.Bool
			w.windows.Fail = func(command string) error {
				if command == step && !failed.Swap(true) {
					return errors.New("exit code 0x80070002")
				}
				return nil
			}
			m, err := w.backend.Start(t.Context(), w.spec)
			if err == nil {
				err = errors.New(w.ends(m, hypervisor.Crashed).Log)
			}
			if !strings.Contains(err.Error(), "80070002") {
				t.Errorf("got %v", err)
			}
			w.nothingIsLeft()
			w.start()
		})
	}
}

func TestAFailedStopIsTriedAgain(t *testing.T) {
	w := newWorld(t, true)
	var tries atomic.Int32
	w.windows.Fail = func(command string) error {
		if command == "stop" && tries.Add(1) < 3 {
			return errors.New("busy")
		}
		return nil
	}
	w.must(w.start().Stop(t.Context()))
	w.nothingIsLeft()
}

func TestTheWritableFolderIsCapped(t *testing.T) {
	kept := filepath.Join(t.TempDir(), "kept")
	if err := os.WriteFile(kept, []byte("the host's own"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, abuse := range map[string]func(out string) error{
		"a large file": func(out string) error { return os.WriteFile(filepath.Join(out, "big"), make([]byte, 65<<20), 0o600) },
		"many files": func(out string) error {
			for i := range 513 {
				_ = os.WriteFile(filepath.Join(out, fmt.Sprint(i)), nil, 0o600)
			}
			return nil
		},
		"a folder":           func(out string) error { return os.Mkdir(filepath.Join(out, "deep"), 0o700) },
		"a link to a folder": func(out string) error { return os.Symlink(filepath.Dir(kept), filepath.Join(out, "way")) },
		"a link as its log":  func(out string) error { return os.Symlink(kept, filepath.Join(out, mailbox.Log)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, true)
			m := w.start()
			if err := abuse(w.out()); err != nil && strings.Contains(name, "link") {
				t.Skip(err) // Windows lets few users make links.
			}
			log := w.ends(m, hypervisor.Misbehaved).Log
			if _, err := os.Stat(kept); err != nil || strings.Contains(log, "the host's own") {
				t.Errorf("a file outside was reached: %v, %q", err, log)
			}
		})
	}
}

func TestWhatProbeSays(t *testing.T) {
	for want, change := range map[string]func(*wsbtest.Windows){
		"wsb 0.5.3.0":       func(*wsbtest.Windows) {},
		"wsb not available": func(w *wsbtest.Windows) { w.Found.CLI = "an alias that does not work yet" },
		"is turned off":     func(w *wsbtest.Windows) { w.Found.Classic, w.Computer.Features = "", nil },
		"Home does not":     func(w *wsbtest.Windows) { w.Found.Classic, w.Computer.Edition = "", "Core" },
		"firmware":          func(w *wsbtest.Windows) { w.Computer.Hypervisor = false },
		"is missing":        func(w *wsbtest.Windows) { w.Found.Classic = "" },
	} {
		windows := wsbtest.New(true, nil)
		change(windows)
		s := wsb.NewOn(windows).Probe(t.Context())
		if available := len(s.Accelerators) > 0; !strings.Contains(s.Version+s.Detail, want) || available != strings.HasPrefix(want, "wsb") ||
			available != (s.Hint == "") || s.Supplies != hypervisor.Windows {
			t.Errorf("%s: got %+v", want, s)
		}
	}
}

func TestOnlyDescendantsAreOurs(t *testing.T) {
	opener := wsb.Process{PID: 8, Created: 100}
	grandchild, child := wsb.Process{PID: 16, Created: 102, Parent: 12}, wsb.Process{PID: 12, Created: 101, Parent: 8}
	running := []wsb.Process{
		grandchild, child,
		{PID: 20, Created: 50, Parent: 8},  // Its parent had the PID before.
		{PID: 8, Created: 300, Parent: 4},  // It has the PID now.
		{PID: 24, Created: 103, Parent: 4}, // It is only new.
		{PID: 28, Parent: 8},               // It is another user's.
	}
	if got := wsb.Family([]wsb.Process{opener}, running); !slices.Equal(got, []wsb.Process{child, grandchild}) {
		t.Errorf("got %v", got)
	}
}
