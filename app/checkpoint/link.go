package checkpoint

import (
	"context"
	"os"
	"path/filepath"

	"belljar/app/home"
	"belljar/hypervisor/disk"
)

// Link gives one folder the files of another, which are never written again. On
// a volume without hard links they are copied.
func Link(ctx context.Context, fromDir, toDir string) error {
	files, err := os.ReadDir(fromDir)
	for _, f := range files {
		if from, to := filepath.Join(fromDir, f.Name()), filepath.Join(toDir, f.Name()); err == nil && os.Link(from, to) != nil {
			err = disk.CopySparse(ctx, from, to)
		}
	}
	if err != nil {
		return home.WriteFailure(err)
	}
	return nil
}
