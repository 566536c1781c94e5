package macos

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"howett.net/plist"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/guest/agent"
	"belljar/guest/wire"
)

const windowList = `<plist version="1.0"><array>
<dict><key>kCGWindowOwnerName</key><string>Dock</string><key>kCGWindowLayer</key><integer>20</integer><key>kCGWindowIsOnscreen</key><true/></dict>
<dict><key>kCGWindowNumber</key><integer>7</integer><key>kCGWindowName</key><string>Résumé</string><key>kCGWindowIsOnscreen</key><true/>
<key>kCGWindowBounds</key><dict><key>X</key><real>-1.5</real><key>Y</key><integer>2</integer><key>Width</key><real>10</real><key>Height</key><integer>5</integer></dict></dict>
<dict><key>kCGWindowNumber</key><integer>8</integer><key>kCGWindowName</key><string>minimised</string></dict>
<dict><key>kCGWindowNumber</key><integer>9</integer><key>kCGWindowName</key><string>an app's spare</string></dict>
<dict><key>kCGWindowLayer</key><integer>-2147483603</integer></dict>
</array></plist>`

// fakeMac is a Retina screen of 40×20 pixels, and macOS's programs. It notes each call.
type fakeMac struct {
	mu        sync.Mutex
	granted   Permissions
	noCapture bool
	clipboard []byte
	notes     []string
	program   func(stdin string, argv []string) (string, error)
}

func (m *fakeMac) note(format string, args ...any) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
	return true
}

func (m *fakeMac) take() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() { m.notes = nil }()
	return strings.Join(m.notes, "; ")
}

func (m *fakeMac) run(_ context.Context, stdin string, argv ...string) (string, error) {
	m.note("%s", strings.Join(argv, " "))
	if argv[0] == swVers {
		return "15.1", nil
	} else if m.program == nil {
		return "", nil
	}
	return m.program(stdin, argv)
}

func (m *fakeMac) Permissions() Permissions { return m.granted }
func (m *fakeMac) AskPermissions()          { m.note("ask") }
func (*fakeMac) Screen() Geometry           { return Geometry{40, 20, Point{20, 10}} }
func (*fakeMac) Pointer() Point             { return Point{3.5, 2} }
func (m *fakeMac) Clipboard() []byte        { return m.clipboard }
func (m *fakeMac) Move(p Point) bool        { return m.note("move %v", p) }
func (m *fakeMac) Resize(p Point) bool      { return m.note("resize %v", p) }
func (m *fakeMac) SetMinimized(b bool) bool { return m.note("minimized %v", b) }
func (m *fakeMac) Raise() bool              { return m.note("raise") }
func (*fakeMac) Close() bool                { return false }

func (*fakeMac) WindowList() []byte {
	var list []map[string]any
	_, _ = plist.Unmarshal([]byte(windowList), &list)
	list[0]["kCGWindowName"] = "\x1b[2J"
	data, _ := plist.Marshal(list, plist.BinaryFormat)
	return data
}

func (m *fakeMac) SetClipboard(text []byte) bool {
	m.clipboard = text
	return true
}

func (m *fakeMac) Capture(pixels []byte, _, _ int) bool {
	copy(pixels, "BGR")
	return !m.noCapture
}

func (m *fakeMac) PostMouse(e MouseEvent) { m.note("mouse %d at %v ×%d", e.Type, e.At, e.Clicks) }

func (m *fakeMac) PostScroll(left, up int32, _ Flags) { m.note("scroll %d %d", left, up) }

func (m *fakeMac) PostKey(e KeyEvent) {
	m.note("%s %d %x %x", map[bool]string{true: "down", false: "up"}[e.Down], e.Code, e.Flags>>16, e.Text)
}

func (m *fakeMac) WithWindow(_ int32, id uint32, use func(Window)) bool {
	if id != 9 {
		use(m)
	}
	return id != 9
}

// scene is the host's real link to a real Daemon, over the real protocol.
type scene struct {
	*fakeMac
	*guestlink.Link
	daemon *Daemon
	server *agent.Server
}

func newScene(t *testing.T) *scene {
	s := &scene{fakeMac: &fakeMac{granted: Permissions{true, true}}, server: agent.NewServer()}
	s.daemon = &Daemon{Run: s.run, Root: t.TempDir()}
	s.daemon.Handle(s.server)
	s.server.HandleCopies(func() {}, func([]byte) error { return nil })
	s.Link = guestlink.New(func(context.Context) (io.ReadWriteCloser, error) {
		host, guest := net.Pipe()
		go func() { _ = s.server.ServeIntroduced(guest) }()
		_, err := io.WriteString(host, `{"secret":"c2VjcmV0"}`+"\n")
		return host, err
	}, []byte("secret"))
	t.Cleanup(s.hangUp)
	if _, err := s.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scene) hangUp() { s.Link.Close(fault.New(fault.NotReady, "The test is over.")) }

// logIn starts the desktop role, and returns its end of the socket.
func (s *scene) logIn(t *testing.T) net.Conn {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = theirs.Close() })
	desktop := &Desktop{
		Quartz: s.fakeMac, Run: s.run, Restart: func() { s.note("restart") },
		FreshPermissions: func(context.Context) (Permissions, error) { return Permissions{true, true}, nil },
	}
	go s.daemon.Adopt(ours)
	go desktop.Serve(theirs)
	if err := s.Await(t.Context(), wire.StageDisplay); err != nil {
		t.Fatal(err)
	}
	return theirs
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("want an error with %q, got %v", words, err)
	}
}
