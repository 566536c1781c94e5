package files

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"belljar/guest/wire"
)

// Stat serves wire.OpStat.
func Stat(_ context.Context, req wire.Path) (result wire.FileInfo, err error) {
	err = attempt("find", req.Path, func(path string) error {
		info, err := os.Stat(path)
		if err == nil {
			result = describe(info)
		}
		return err
	})
	return result, err
}

// Remove serves wire.OpRemove.
func Remove(_ context.Context, req wire.Remove) error {
	return attempt("delete", req.Path, func(path string) error {
		if _, err := os.Lstat(path); err != nil {
			return err
		}
		if req.Recursive {
			return os.RemoveAll(path)
		}
		return os.Remove(path)
	})
}

// List serves wire.OpList.
func List(_ context.Context, req wire.List) (listing wire.Listing, err error) {
	err = attempt("list", req.Path, func(path string) error {
		dir, err := openFolder(path)
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		names, err := dir.Readdirnames(0)
		if err != nil {
			return err
		}
		slices.Sort(names)
		listing = wire.Listing{Path: path, Truncated: len(names) > req.Max}
		for _, name := range names[:min(len(names), req.Max)] {
			if info, err := os.Lstat(filepath.Join(path, name)); err == nil { // It may have gone since.
				listing.Entries = append(listing.Entries, describe(info))
			}
		}
		return nil
	})
	return listing, err
}
