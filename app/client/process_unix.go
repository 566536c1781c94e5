//go:build unix

package client

import "syscall"

// detached puts a process beyond the reach of this terminal's Ctrl-C and hang-up.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// processExists is false for another user's process, which cannot be the daemon.
func processExists(pid int) bool { return syscall.Kill(pid, 0) == nil }
