package winhost

import (
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// FindQEMU returns the path of one of QEMU's programs, or "". Its installer does
// not add it to PATH.
func FindQEMU(program string) string {
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	programs, err := windows.KnownFolderPath(windows.FOLDERID_ProgramFiles, 0)
	if err != nil {
		return ""
	}
	path, _ := exec.LookPath(filepath.Join(programs, "qemu", program))
	return path
}
