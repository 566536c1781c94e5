package rig

import "syscall"

// dieWithTest keeps a test that panics or times out from leaving a daemon.
func dieWithTest() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
