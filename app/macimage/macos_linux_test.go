package macimage_test

import (
	"archive/zip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"howett.net/plist"

	"belljar/guest/wire"
	"belljar/hypervisor"
	"belljar/vzmac/description"
	"belljar/vzmac/helper"
)

// The stand-in for macOS keeps its state in these files of its volume.
const (
	versionFile = "state/version"
	// quirksFile names the ways in which it misbehaves.
	quirksFile   = "state/quirks"
	accountsFile = "state/accounts"
	passwordFile = "state/password"
	// loginFile names the user who is logged in at boot.
	loginFile = "state/login"
	// clickedFile holds the program that the user has switched on.
	clickedFile = "state/clicked"
	taskFile    = "Users/user/task"
	tccFile     = "Library/Application Support/com.apple.TCC/TCC.db"
)

func freshVolume(version, quirks, accounts string) volume {
	v := volume{}
	v.put(versionFile, version)
	v.put(quirksFile, quirks)
	v.put(accountsFile, accounts)
	v.put("Applications/.localized", "")
	v.put("Library/LaunchDaemons/other.plist", "")
	v.put("private/var/db/other", "")
	return v
}

// beside is a file through which the test and its helpers talk.
func beside(name string) string { return filepath.Join(filepath.Dir(os.Args[0]), name) }

func record(event string) {
	log, _ := os.OpenFile(beside("events"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	defer log.Close()
	fmt.Fprintln(log, event)
}

// framework stands for Apple's, below the real helper. An IPSW is a ZIP file
// whose comment is a version and any quirks.
type framework struct{}

func (framework) Limits() description.Limits {
	return description.Limits{MinCPUs: 1, MaxCPUs: 8, MinMemoryMB: 4, MaxMemoryMB: 16384}
}

func (framework) NewIdentity(description.Machine) ([]byte, error) { return []byte(rand.Text()), nil }

func (framework) LatestRestoreImage() (string, error) {
	record("ask")
	address, err := os.ReadFile(beside("latest"))
	return string(address), err
}

func readIPSW(path string) (version, quirks string, err error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return "", "", err
	}
	version, quirks, _ = strings.Cut(archive.Comment, " ")
	return version, quirks, archive.Close()
}

func (framework) LoadRestoreImage(ipsw string) (hypervisor.RestoreImage, []byte, error) {
	version, quirks, err := readIPSW(ipsw)
	return hypervisor.RestoreImage{Version: version, Build: version + quirks}, []byte("model"), err
}

func (framework) CreateAuxiliaryStorage(path string, model []byte) error {
	return os.WriteFile(path, model, 0o600)
}

func (framework) Install(_ context.Context, m helper.Machine, ipsw string, progress func(float64)) error {
	record("install")
	if os.Remove(beside("offline")) == nil {
		return errors.New("the installer cannot reach Apple")
	}
	progress(0.5)
	version, quirks, err := readIPSW(ipsw)
	return errors.Join(err, freshVolume(version, quirks, "").save(m.(*macOS).disk))
}

func (framework) NewMachine(d description.Machine, _ []byte, _ *os.File) (helper.Machine, error) {
	m := &macOS{disk: d.Disks[0].Path, window: d.Mac.Window != "", changed: make(chan struct{}, 10), off: make(chan struct{})}
	m.state.Store(int32(helper.Stopped))
	return m, nil
}

// macOS starts the agent only from what launchd would accept, and permits it
// only what its privacy database says. Its disk is written at a clean shutdown.
type macOS struct {
	disk         string
	window       bool
	state        atomic.Int32
	changed, off chan struct{}

	mu              sync.Mutex
	volume          volume
	loggedIn, asked bool
	booted          *booted
}

func (m *macOS) become(state helper.State) error {
	if old := m.state.Swap(int32(state)); state == helper.Stopped && old != int32(state) {
		close(m.off)
	}
	m.changed <- struct{}{}
	return nil
}

func (m *macOS) State() helper.State         { return helper.State(m.state.Load()) }
func (m *macOS) AwaitChange()                { <-m.changed }
func (m *macOS) Pause() error                { return m.become(helper.Paused) }
func (m *macOS) Resume() error               { return m.become(helper.Active) }
func (m *macOS) Stop() error                 { return m.become(helper.Stopped) }
func (m *macOS) Show(string, int, int) error { <-m.off; return nil }
func (m *macOS) has(quirk string) bool       { return strings.Contains(m.volume.text(quirksFile), quirk) }
func (m *macOS) program() []byte             { return m.volume[wire.MacProgram[1:]].Data }

func (m *macOS) Start() (err error) {
	record(map[bool]string{false: "boot", true: "window"}[m.window])
	if m.volume, err = load(m.disk); err != nil {
		return err
	}
	m.loggedIn = m.volume.text(loginFile) == wire.MacUser && m.launches("LaunchAgents", wire.MacRoleDesktop)
	if _, known := m.volume[tccFile]; m.loggedIn && !known {
		columns := "service, client, client_type, auth_value, auth_reason, auth_version, csreq, flags DEFAULT 0"
		if m.has("new-format") {
			columns = "service, client"
		}
		m.sql("PRAGMA journal_mode=WAL; CREATE TABLE access (" + columns + ")")
	}
	return m.become(helper.Active)
}

func (m *macOS) sql(statement string) string {
	dir, _ := os.MkdirTemp(beside(""), "tcc")
	defer os.RemoveAll(dir)
	database := filepath.Join(dir, "db")
	_ = os.WriteFile(database, m.volume[tccFile].Data, 0o600)
	out, _ := exec.Command("sqlite3", "-init", os.DevNull, database, statement).Output()
	if data, _ := os.ReadFile(database); m.volume[tccFile].UID == 0 {
		m.volume.put(tccFile, string(data))
	}
	return strings.TrimSpace(string(out))
}

func (m *macOS) launches(folder, role string) bool {
	var job struct {
		ProgramArguments     []string
		RunAtLoad, KeepAlive bool
	}
	f := m.volume["Library/"+folder+"/"+wire.MacBundleID+"."+role+".plist"]
	_, err := plist.Unmarshal(f.Data, &job)
	_, skipsAssistant := m.volume["private/var/db/.AppleSetupDone"]
	return err == nil && f.UID == 0 && f.Mode == 0o644 && job.RunAtLoad && job.KeepAlive && skipsAssistant &&
		strings.Join(job.ProgramArguments, "|") == wire.MacProgram+"|"+role && m.volume[wire.MacProgram[1:]].Mode == 0o755
}

func (m *macOS) permits(service string) bool {
	if typed, _ := os.ReadFile(beside("typed")); m.window && m.asked && string(typed) == m.volume.text(passwordFile) {
		m.volume.put(clickedFile, string(m.program()))
	}
	return m.volume.text(clickedFile) == string(m.program()) || !m.has("ignores-"+service) && m.sql(fmt.Sprintf(
		"SELECT auth_value FROM access WHERE service = 'kTCCService%s' AND client = '%s' AND csreq = X'%x'", service, wire.MacBundleID, requirement(m.program()))) == "2"
}

func (m *macOS) Connect(port uint32) (io.ReadWriteCloser, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if port != wire.SocketPort || !m.launches("LaunchDaemons", wire.MacRoleDaemon) || m.has("silent") {
		return nil, errors.New("nothing listens")
	}
	if m.booted == nil {
		m.booted = m.startAgent()
	}
	near, far := net.Pipe()
	m.booted.stream = far
	go func(b *booted) { _ = b.server.ServeIntroduced(far) }(m.booted)
	return near, nil
}

// A restored guest is as one that has booted, which is enough to show what the host does.
func (*macOS) CheckSaving() error     { return nil }
func (*macOS) Save(path string) error { return os.WriteFile(path, nil, 0o600) }
func (m *macOS) Restore(string) error { return errors.Join(m.Start(), m.Pause()) }
