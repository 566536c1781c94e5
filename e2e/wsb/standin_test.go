//go:build guest && linux && amd64

package wsb

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/app/cli"
	"belljar/e2e/wine"
	"belljar/hypervisor"
	"belljar/winsandbox/wsb"
	"belljar/winsandbox/wsb/wsbtest"
)

// The test's program also plays belljar, and the sandbox that Windows would start.
const (
	roleVariable = "WSB_TEST_ROLE"
	// networkFile, if it is beside the program, makes Windows pass over <Networking>.
	networkFile = "network"
)

func beside(name string) string {
	self, err := os.Executable()
	must(err)
	return filepath.Join(filepath.Dir(self), name)
}

// playBelljar is belljar with the real back end. SIGUSR1 closes the sandbox's window.
func playBelljar() int {
	windows := wsbtest.New(true, func(ctx context.Context, c wsbtest.Config) {
		config, _ := json.Marshal(c)
		cmd := exec.CommandContext(ctx, beside("belljar"), string(config))
		cmd.Env, cmd.SysProcAttr = []string{roleVariable + "=sandbox", "PATH=" + os.Getenv("PATH")}, wine.Isolated()
		output, err := os.OpenFile(beside("wine.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		must(err)
		defer output.Close()
		cmd.Stdout, cmd.Stderr = output, output
		_ = cmd.Run() // The back end must find out by itself.
	})
	closed := make(chan os.Signal, 1)
	signal.Notify(closed, syscall.SIGUSR1)
	go func() {
		for range closed {
			windows.CloseWindow()
		}
	}()
	return cli.Main(cli.Options{Backends: []hypervisor.Backend{wsb.NewOn(windows)}})
}

// playSandbox is process 1 of namespaces of its own. It does what the configuration
// says: a fresh Windows, the mapped folders, no network, and the logon command.
func playSandbox() {
	var c wsbtest.Config
	must(json.Unmarshal([]byte(os.Args[1]), &c))
	scratch := beside("scratch")
	prefix := filepath.Join(scratch, "prefix")
	must(errors.Join(unix.Mount("proc", "/proc", "proc", 0, ""), unix.Mount("tmpfs", scratch, "tmpfs", 0, "mode=700")))
	for _, name := range []string{"upper", "work", "prefix"} {
		must(os.Mkdir(filepath.Join(scratch, name), 0o700))
	}
	must(unix.Mount("overlay", prefix, "overlay", 0, "userxattr,lowerdir="+beside("prefix")+",upperdir="+scratch+"/upper,workdir="+scratch+"/work"))
	cutLinks(prefix)
	for _, folder := range c.Folders {
		mapFolder(folder, prefix)
	}
	raise("lo")
	if _, err := os.Stat(beside(networkFile)); err == nil || c.Switch("Networking") != "Disable" {
		addAdapter()
	}

	display := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "unix", "-nolock", "-noreset")
	ready, err := display.StdoutPipe()
	must(errors.Join(err, display.Start()))
	number := make([]byte, 16)
	n, err := ready.Read(number)
	must(err)
	logon := exec.Command(wine.Program, strings.Fields(c.Logon)...)
	logon.Env = append(wine.Env(prefix), "WINEDEBUG=fixme-all", "DISPLAY=:"+strings.TrimSpace(string(number[:n])))
	logon.Dir, logon.Stdout, logon.Stderr = filepath.Join(prefix, "drive_c"), os.Stderr, os.Stderr
	log.Printf("the logon command ended: %v", logon.Run())
}

// cutLinks takes away the drive Z:, and the profile's links to the home, which lead out of C:.
func cutLinks(prefix string) {
	must(os.Remove(filepath.Join(prefix, "dosdevices", "z:")))
	paths, _ := filepath.Glob(filepath.Join(prefix, "drive_c/users/user/*"))
	for _, path := range paths {
		if _, err := os.Readlink(path); err == nil {
			must(errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
		}
	}
}

func mapFolder(folder wsbtest.Folder, prefix string) {
	at := filepath.Join(prefix, "drive_c", strings.ReplaceAll(strings.TrimPrefix(folder.Sandbox, `C:\`), `\`, "/"))
	must(errors.Join(os.MkdirAll(at, 0o700), unix.Mount(folder.Host, at, "", unix.MS_BIND, "")))
	if folder.ReadOnly {
		must(unix.MountSetattr(unix.AT_FDCWD, at, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	}
}

func raise(name string) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(err)
	request, err := unix.NewIfreq(name)
	must(err)
	request.SetUint16(unix.IFF_UP)
	must(errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket)))
}

// addAdapter makes one that leads nowhere. It lasts as long as its descriptor.
func addAdapter() {
	tun, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	must(err)
	request, err := unix.NewIfreq("eth0")
	must(err)
	request.SetUint16(unix.IFF_TAP)
	must(unix.IoctlIfreq(tun, unix.TUNSETIFF, request))
	raise("eth0")
}
