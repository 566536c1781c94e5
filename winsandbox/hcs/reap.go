package hcs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Reap ends the owner's machines, and takes back their access to files.
func (b *Backend) Reap(ctx context.Context, folder string) error {
	_, owner, err := b.identify(folder)
	if err != nil {
		return err
	}
	used := usedDirs(folder)
	ids, err := b.systems(ctx, owner)
	if err != nil {
		// A service that is out of reach, or was never used, must not keep the other runtimes from working.
		if len(used) == 0 || is(err, ErrNoService, ErrNoHypervisor, ErrNotPermitted, ErrAccessDenied) {
			return nil
		}
		return explain(err)
	}
	for _, id := range ids {
		err = errors.Join(err, b.end(ctx, id))
	}
	if err != nil {
		return explain(err)
	}
	for _, dir := range used {
		b.cleanUp(dir)
	}
	return nil
}

// usedDirs lists the machines' folders in which access was granted and not taken back.
func usedDirs(folder string) (dirs []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		dir := filepath.Join(folder, entry.Name())
		if _, err := os.Stat(filepath.Join(dir, grantsFile)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (b *Backend) end(ctx context.Context, id string) error {
	system, err := b.host.OpenComputeSystem(id)
	if is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return failed("opening the machine "+id, err, "")
	}
	defer b.host.CloseComputeSystem(system)
	return terminate(ctx, b.host, system)
}
