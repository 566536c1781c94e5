//go:build unix

package qemu

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// What macOS needs in place of Linux's own means. Both work on any Unix, and are tested there.

// startWatched starts cmd in the process group of a shell, which kills that
// group once its input ends: at release, or when this process dies.
func startWatched(cmd *exec.Cmd) (release func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", "read _; kill -KILL 0")
	watcher.Env, watcher.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	input, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, err
	}
	release = func() {
		_ = input.Close()
		_ = watcher.Wait() // It is killed with its group.
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watcher.Process.Pid}
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// withLink calls use with a short path to a socket, through a private link to dir.
func withLink(dir, name string, use func(path string) error) error {
	private, err := os.MkdirTemp("/tmp", "belljar-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(private) }()
	if err := os.Symlink(dir, filepath.Join(private, "d")); err != nil {
		return err
	}
	return use(filepath.Join(private, "d", name))
}
