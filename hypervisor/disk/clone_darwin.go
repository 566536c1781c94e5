package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// cloneFile is unsupported on another file system than APFS, and between volumes.
func cloneFile(from, to string) error {
	switch err := unix.Clonefile(from, to, unix.CLONE_NOOWNERCOPY); {
	case errors.Is(err, unix.EXDEV):
		return errors.ErrUnsupported
	case err != nil:
		return &os.LinkError{Op: "clone", Old: from, New: to, Err: err}
	}
	return nil
}
