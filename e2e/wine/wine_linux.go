// Package wine runs Windows programs for tests. Wine's prefix is made in
// namespaces that have no network, and so is each run of a guest.
package wine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Where Debian puts Wine.
const (
	Program = "/usr/lib/wine/wine64"
	Server  = "/usr/lib/wine/wineserver64"
)

// Env is the whole environment for Wine in a prefix. It keeps Wine from offering
// to fetch Mono and Gecko, and from writing to the user's home.
func Env(prefix string) []string {
	return []string{
		"WINEPREFIX=" + prefix, "HOME=" + prefix, "XDG_RUNTIME_DIR=" + filepath.Dir(prefix), "TMPDIR=" + filepath.Dir(prefix),
		"WINESERVER=" + Server, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
		"USER=user", "PATH=/usr/bin:/bin", "LANG=C.UTF-8",
	}
}

// Isolated starts a process with no network and no power over the host. All that
// it starts ends with it.
func Isolated() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
}

// MakePrefix makes a Windows 10 in which Go's programs start, with a desktop of
// 1024 by 768 and a taskbar.
func MakePrefix(ctx context.Context, prefix string) error {
	const script = `mount -t proc proc /proc && "$0" wineboot --init &&
		"$0" reg add 'HKCU\Software\Wine' /v Version /d win10 /f &&
		"$0" reg add 'HKCU\Software\Wine\Explorer' /v Desktop /d shell /f &&
		"$0" reg add 'HKCU\Software\Wine\Explorer\Desktops' /v shell /d 1024x768 /f && "$1" -w`
	if err := os.Mkdir(prefix, 0o700); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script, Program, Server)
	cmd.Env, cmd.SysProcAttr = Env(prefix), Isolated()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("making Wine's prefix: %w\n%s", err, output)
	}
	// Debian's Wine notes here where the server's socket was, which a copy of the prefix must not share.
	_ = os.Remove(filepath.Join(prefix, "wineserver"))
	// Go takes its random numbers from a library that came with Wine 8.15.
	library := filepath.Join(prefix, "drive_c/windows/system32/bcryptprimitives.dll")
	if _, err := os.Stat(library); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(library, forwarder("ProcessPrng", "advapi32.SystemFunction036"), 0o644)
}

// Build compiles a package of this module for Windows.
func Build(ctx context.Context, pkg, output string, flags ...string) error {
	cmd := exec.CommandContext(ctx, "go", append(append([]string{"build", "-buildvcs=false", "-o", output}, flags...), pkg)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=windows")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return nil
}
