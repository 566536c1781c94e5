//go:build !windows

package disk

import "os"

// makeSparse has nothing to do where every file can have holes.
func makeSparse(*os.File) error { return nil }
