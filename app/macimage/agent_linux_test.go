package macimage_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/guest/agent"
	"belljar/guest/macos"
	"belljar/guest/network"
	"belljar/guest/wire"
)

// booted is the real agent of one boot, on stand-ins for macOS's programs, its
// window server and its shell.
type booted struct {
	*macOS
	server *agent.Server
	stream io.Closer
	env    map[string]string
}

func (m *macOS) startAgent() *booted {
	b := &booted{macOS: m, server: agent.NewServer()}
	root, _ := os.MkdirTemp(beside(""), "root")
	_ = os.MkdirAll(filepath.Join(root, wire.MacRunDir), 0o755)
	daemon := &macos.Daemon{Run: b.runProgram, Root: root}
	gate := &macos.Gate{Daemon: daemon, SetEnv: func(env map[string]string) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		b.env = env
		return nil
	}}
	daemon.Handle(b.server)
	b.server.HandleCopies(func() {}, func([]byte) error { return nil })
	agent.Command(b.server, wire.OpNetwork, network.NewProxied(b.server.Relay, b.server.Dial, gate.Announce).Configure)
	agent.Command(b.server, wire.OpConfigure, func(_ context.Context, c wire.Configure) error {
		if c.Env == nil {
			return nil
		}
		return gate.SetSandboxEnv(c.Env)
	})
	agent.Command(b.server, wire.OpShutdown, func(context.Context, struct{}) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		return errors.Join(m.volume.save(m.disk), m.Stop())
	})
	agent.Stream(b.server, wire.OpExec, func(c *agent.Call, e wire.Exec) error {
		said, status := b.runCommand(e.Command)
		return errors.Join(c.Answer(nil), wire.WriteFrame(c, wire.FrameData, []byte(said+"\n")), wire.WriteFrame(c, wire.FrameExit, fmt.Appendf(nil, `{"code":%d}`, status)))
	})
	if m.loggedIn {
		go b.keepDesktopAlive(daemon)
	}
	return b
}

func (b *booted) keepDesktopAlive(daemon *macos.Daemon) {
	for {
		ours, theirs := net.Pipe()
		granted, _ := b.permissions(context.Background())
		desktop := &macos.Desktop{
			Quartz: quartz{os: b.macOS, granted: granted}, Run: b.runProgram, FreshPermissions: b.permissions, Restart: func() { _ = theirs.Close() },
		}
		go desktop.Serve(theirs)
		daemon.Adopt(ours)
	}
}

func (b *booted) permissions(context.Context) (macos.Permissions, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return macos.Permissions{Screen: b.permits("ScreenCapture"), Input: b.permits("Accessibility") && b.permits("PostEvent")}, nil
}

func (b *booted) runProgram(_ context.Context, stdin string, argv ...string) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	accounts := strings.Fields(b.volume.text(accountsFile))
	switch name := filepath.Base(argv[0]); {
	case name == "sw_vers":
		return b.volume.text(versionFile), nil
	case name == "dscl" && argv[2] == "-list":
		return strings.Join(append(accounts, ""), " 501\n"), nil
	case name == "sysadminctl":
		b.volume.put(accountsFile, strings.Join(append(accounts, argv[2]), " "))
		if slices.Contains(argv, "-admin") {
			b.volume.put(passwordFile, stdin)
		}
	case name == "pwpolicy" && !b.has("keeps-accounts"):
		b.volume.put(accountsFile, strings.Join(slices.DeleteFunc(accounts, func(account string) bool { return account == argv[2] }), " "))
	case slices.Contains(argv, "autoLoginUser"):
		b.volume.put(loginFile, argv[len(argv)-1])
	case name == "head" && b.loggedIn && !b.permits("SystemPolicyAllFiles"):
		return "", errors.New("head: Operation not permitted")
	case name == "security" && b.has("refuses-certificates"):
		return "", errors.New("no user interaction was possible")
	}
	return "", nil
}

func (b *booted) runCommand(command string) (said string, status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch words := strings.Fields(command); {
	case b.has("breaks-launchctl"):
		return "", 1
	case command == "a task":
		b.volume.put(taskFile, "")
		_ = b.volume.save(b.disk)
	case command == "reboot":
		b.booted = nil
		_ = b.stream.Close()
	case words[0] == "printenv":
		return b.env[words[1]], 0
	case words[0] == "/usr/bin/id" && b.has("makes-admins"):
		return "user\nstaff admin", 0
	case words[0] == "/usr/bin/id":
		return "user\nstaff _lpadmin", 0
	case words[0] == "/usr/bin/dscl" && b.has("lacks-dscl"):
		return "127", 0
	case words[0] == "/usr/bin/dscl" && slices.Contains(strings.Fields(b.volume.text(accountsFile)), words[3]):
		return "0", 0
	}
	return "1", 0
}

// quartz has only what a desktop that nobody uses is asked for.
type quartz struct {
	macos.Quartz
	os      *macOS
	granted macos.Permissions
}

func (q quartz) Permissions() macos.Permissions { return q.granted }
func (quartz) Capture([]byte, int, int) bool    { return true }
func (quartz) Pointer() macos.Point             { return macos.Point{} }

func (quartz) Screen() macos.Geometry {
	return macos.Geometry{Width: 1280, Height: 800, Points: macos.Point{X: 1280, Y: 800}}
}

func (quartz) WindowList() []byte { return []byte(`({kCGWindowOwnerName = Dock;})`) }

func (q quartz) AskPermissions() {
	q.os.mu.Lock()
	defer q.os.mu.Unlock()
	q.os.asked = true
}
