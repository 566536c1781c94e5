//go:build !windows

package wsb

import "os"

// occupied is the size of a file.
func occupied(path string) (int64, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
