package qemu

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// canSave is true where saving and restoring have been seen to work. Windows's
// QEMU cannot map memory from a file at all.
const canSave = true

// giveWay lets all other work go first. The process leads a group of its own,
// which covers each of its threads.
func giveWay(pid int) { _ = unix.Setpriority(unix.PRIO_PGRP, pid, 19) }

// privateBytes counts the process's resident pages that no file holds.
func privateBytes(pid int) (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var mapped, resident, ofFiles int64
	_, err = fmt.Sscan(string(statm), &mapped, &resident, &ofFiles)
	return (resident - ofFiles) * int64(os.Getpagesize()), err
}
