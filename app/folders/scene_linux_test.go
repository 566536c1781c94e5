package folders

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/guest/agent"
	guestfolders "belljar/guest/folders"
	"belljar/guest/wire"
)

func TestMain(m *testing.M) {
	// The command line may still say otherwise.
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")
	os.Exit(m.Run())
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// startGuest serves the guest's own code for folders from a temporary home.
func startGuest(t *testing.T) (dir string, link *guestlink.Link) {
	dir, secret, server := t.TempDir(), []byte("secret"), agent.NewServer()
	must(t, guestfolders.Handle(server, guestfolders.Options{Home: dir, GID: os.Getgid(), AsUser: func(f func() error) error { return f() }, Sync: func() {}}))
	agent.Stream(server, wire.OpExec, func(c *agent.Call, req wire.Exec) error {
		cmd := shell(filepath.Join(dir, req.Cwd), req.Command)
		cmd.Stdin = bytes.NewReader(req.Stdin)
		out, _ := cmd.Output()
		_ = c.Answer(nil)
		for chunk := range slices.Chunk(out, wire.MaxChunk) {
			_ = wire.WriteFrame(c, wire.FrameData, chunk)
		}
		return wire.WriteFrame(c, wire.FrameExit, []byte(`{"code":`+strconv.Itoa(cmd.ProcessState.ExitCode())+`}`))
	})
	host, guest := net.Pipe()
	streams := []io.ReadWriteCloser{guest}
	go func() {
		_ = server.Serve(func() (stream io.ReadWriteCloser, _ error) {
			if len(streams) == 0 {
				return nil, io.EOF
			}
			stream, streams = streams[0], nil
			return stream, nil
		}, secret)
	}()
	link = guestlink.New(func(context.Context) (io.ReadWriteCloser, error) { return host, nil }, secret)
	t.Cleanup(func() { link.Close(fault.New(fault.NotReady, "The test is over.")) })
	_, err := link.Connect(t.Context())
	must(t, err)
	return dir, link
}

func shell(dir, script string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@a.test", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@a.test",
	}
	return cmd
}

// scene is a host's folder "p", a guest, and the holding area between them.
type scene struct {
	failer
	*Holding
	ctx        context.Context
	guest      Guest
	host, copy string

	notesMu sync.Mutex
	notes   []client.TimelineEvent
}

func newScene(t *testing.T, setUp string) *scene {
	dir, link := startGuest(t)
	return sceneIn(t.Context(), t, t.TempDir(), dir, link, setUp)
}

func sceneIn(ctx context.Context, t failer, dir, guestHome string, link *guestlink.Link, setUp string) *scene {
	s := &scene{failer: t, ctx: ctx, host: dir + "/p", copy: guestHome + "/Shared/p", guest: Guest{Link: link, Progress: func(client.Progress) {}}}
	h := home.Home(dir + "/home")
	must(t, cmp.Or(h.Create(), os.Mkdir(s.host, 0o755)))
	source, err := settings.Open(h.Config())
	must(t, err)
	s.Holding = &Holding{Options: Options{Home: h, Settings: source, Log: slog.New(slog.DiscardHandler)}, dir: h.History() + "/sb_a/changes"}
	s.reopen()
	s.Sandbox = "box"
	s.onHost(setUp)
	return s
}

// reopen is a new start of the daemon.
func (s *scene) reopen() {
	var err error
	s.Holding, err = OpenHolding(s.dir, s.Options, func(e client.TimelineEvent) {
		s.notesMu.Lock()
		defer s.notesMu.Unlock()
		s.notes = append(s.notes, e)
	})
	must(s, err)
}

func (s *scene) alerts() (paths []string) {
	s.notesMu.Lock()
	defer s.notesMu.Unlock()
	for _, e := range s.notes {
		if e.Alert == client.AlertProtectedWrite {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

func (s *scene) set(limit, value string) {
	must(s, settings.Set(s.Home.Config(), "limits."+limit, value))
}

func (s *scene) sh(dir, script string) string {
	s.Helper()
	out, err := shell(dir, "set -e\n"+script).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *scene) onHost(script string) string  { s.Helper(); return s.sh(s.host, script) }
func (s *scene) inGuest(script string) string { s.Helper(); return s.sh(s.copy, script) }

func (s *scene) share(hide ...string) client.SharedFolder {
	s.Helper()
	shared, err := s.Share(s.ctx, s.guest, client.Folder{Path: s.host, Hide: hide})
	must(s, err)
	return shared
}

func (s *scene) review() client.Changes {
	s.Helper()
	must(s, s.Sync(s.ctx, s.guest.Link))
	changes, err := s.Changes("", 0)
	must(s, err)
	return changes
}

// lists compares the changes with lines of a path, a kind and the marks.
func (s *scene) lists(want ...string) client.Changes {
	s.Helper()
	changes := s.review()
	var got []string
	for _, c := range slices.Concat(changes.Changes, changes.Downloads) {
		line := strings.TrimPrefix(c.Path, "p/") + " " + c.Kind
		for _, mark := range []struct {
			set  bool
			word string
		}{{c.Protected, " protected"}, {c.Conflict, " conflict"}, {c.Ignored, " ignored"}} {
			if mark.set {
				line += mark.word
			}
		}
		if c.Refused {
			line = strings.TrimPrefix(c.Path, "p/") + " refused"
		}
		got = append(got, line)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.Fatalf("the changes are\n%q, want\n%q\n%+v", got, want, changes)
	}
	return changes
}

func (s *scene) apply(changes client.Changes, paths ...string) client.ApplyResult {
	s.Helper()
	result, err := s.Apply(s.ctx, client.ApplyRequest{Revision: changes.Revision, Paths: paths})
	must(s, err)
	return result
}

func (s *scene) undo(id string) client.ApplyResult {
	s.Helper()
	result, err := s.Undo(id)
	must(s, err)
	return result
}

type tree map[string]string

// read describes the files and links under dir. A program's content starts with "*".
func (s *scene) read(dir string) tree {
	dir, found := filepath.Clean(dir), tree{}
	must(s, filepath.WalkDir(dir, func(p string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if target, err := os.Readlink(p); err == nil {
			found[p[len(dir)+1:]] = "-> " + target
			return nil
		}
		content, err := os.ReadFile(p)
		text := strings.TrimSpace(string(content))
		if info, _ := entry.Info(); info.Mode()&0o100 != 0 {
			text = "*" + text
		}
		found[p[len(dir)+1:]] = text
		return err
	}))
	return found
}

func (s *scene) has(dir string, want tree) {
	s.Helper()
	if got := s.read(dir); !maps.Equal(got, want) {
		s.Fatalf("%s has\n%q, want\n%q", dir, got, want)
	}
}

func (s *scene) fails(err error, code fault.Code, words string) {
	s.Helper()
	if !fault.Is(err, code) || !strings.Contains(inWords(err), words) {
		s.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func (s *scene) equal(got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Fatalf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func second[T any](_ T, err error) error { return err }
