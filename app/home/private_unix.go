//go:build !windows

package home

import "os"

// protectFolder has nothing to do, as each file has a mode of its own.
func protectFolder(string) error { return nil }

// ProtectFile keeps a file that is already there from other users.
func ProtectFile(path string) error { return os.Chmod(path, 0o600) }
