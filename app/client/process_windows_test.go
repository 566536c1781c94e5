package client

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/windows"
)

func TestAJobIsLeftOnlyIfItAllowsThat(t *testing.T) {
	const always = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	const kills = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	for limits, want := range map[uint32]uint32{
		0:     always,
		kills: always,
		kills | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK: always,
		kills | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK:        always | windows.CREATE_BREAKAWAY_FROM_JOB,
	} {
		if got := detachedFlags(limits); got != want {
			t.Errorf("limits %#x gave %#x, not %#x", limits, got, want)
		}
	}
}

func TestADetachedProcessStarts(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "cmd", "/c", "exit")
	cmd.SysProcAttr = detached()
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
}
