// Package login has the system start this program when its user logs in.
package login

import "os"

// Enabled reports whether this program, where it is now, is started at login.
func Enabled() bool {
	program, err := os.Executable()
	return err == nil && registered(program)
}

// Set turns that on or off.
func Set(enabled bool) error {
	if !enabled {
		return unregister()
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return register(program)
}
