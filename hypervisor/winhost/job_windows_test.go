package winhost

import (
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
)

func TestReleaseEndsATiedProcess(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "cmd")
	// It would never end by itself.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	release, err := Tie(cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	release()
	if err := cmd.Process.WithHandle(func(process uintptr) {
		if state, err := windows.WaitForSingleObject(windows.Handle(process), 10_000); state != windows.WAIT_OBJECT_0 {
			t.Errorf("it is still there: %#x, %v", state, err)
		}
	}); err != nil {
		t.Error(err)
	}
	_, _ = cmd.Process.Kill(), cmd.Wait()
}
