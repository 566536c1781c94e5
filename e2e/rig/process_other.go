//go:build !linux

package rig

import "syscall"

func dieWithTest() *syscall.SysProcAttr { return nil }
