package win32

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// Variables are a set of environment variables that all later programs get: those
// that the agent starts, and those from the Start menu.
type Variables struct{ set map[string]string }

// Replace takes away the set's earlier variables. It must not run concurrently.
func (v *Variables) Replace(variables map[string]string) error {
	// This key lasts until the user logs off.
	key, _, err := registry.CreateKey(registry.CURRENT_USER, "Volatile Environment", registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	for name := range v.set {
		_, _ = key.DeleteValue(name), os.Unsetenv(name) // A program may have been first.
	}
	for name, value := range variables {
		err = errors.Join(err, key.SetStringValue(name, value), os.Setenv(name, value))
	}
	v.set = variables
	go announceEnvironment()
	return err
}

// announceEnvironment has the shell read the user's variables again.
func announceEnvironment() {
	const everyWindow, settingChange, abortIfHung, patienceMS = 0xffff, 0x1a, 0x2, 500
	call(sendMessageTimeout, everyWindow, settingChange, 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Environment"))), abortIfHung, patienceMS, 0)
}
