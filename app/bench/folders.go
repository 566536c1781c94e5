package bench

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"belljar/app/client"
)

const (
	folderFiles  = 20_000
	folderRounds = 2 // one in each order
)

// measureFolders times a share and a full comparison beside tar. A comparison
// covers every folder that a sandbox has, so each round boots its own.
func measureFolders(ctx context.Context, l *lab) ([]Result, error) {
	dir, err := os.MkdirTemp("", "belljar-bench-folder-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := fillFolder(dir); err != nil {
		return nil, err
	}
	var ours, tars []float64
	for round := range folderRounds {
		sandbox, err := l.Create(ctx, client.CreateRequest{Image: "bench", MemoryMB: 1024})
		if err != nil {
			return nil, err
		}
		own := *l
		own.id = sandbox.ID
		ways := []struct {
			copyIn func(context.Context, string) error
			ms     *[]float64
		}{{own.untar, &tars}, {own.shareAndCompare, &ours}}
		for i := range ways {
			way := ways[(i+round)%len(ways)]
			if _, err := own.run(ctx, "sync"); err != nil {
				return nil, err
			}
			began := time.Now()
			if err := way.copyIn(ctx, dir); err != nil {
				return nil, err
			}
			*way.ms = append(*way.ms, time.Since(began).Seconds()*1000)
		}
		if err := l.Delete(ctx, own.id); err != nil {
			return nil, err
		}
	}
	return []Result{faster("folder_20000_files_vs_tar", median(ours), median(tars), 0.34)}, nil
}

// fillFolder writes files of up to 4 KiB, 20 to a folder, as in a source tree.
func fillFolder(root string) error {
	content := make([]byte, 4096)
	random := rand.NewChaCha8([32]byte{})
	for i := range folderFiles {
		dir := filepath.Join(root, fmt.Sprint("part", i/1000), fmt.Sprint("package", i/20))
		_, _ = random.Read(content)
		if err := cmp.Or(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, fmt.Sprint("file", i, ".txt")), content[:i*37%len(content)], 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// untar sends an archive to the guest's memory as it is made, and unpacks it onto its disk.
func (l *lab) untar(ctx context.Context, dir string) error {
	out, in := io.Pipe()
	defer out.Close()
	go func() {
		buffer := bufio.NewWriterSize(in, 512<<10)
		archive := tar.NewWriter(buffer)
		in.CloseWithError(cmp.Or(archive.AddFS(os.DirFS(dir)), archive.Close(), buffer.Flush()))
	}()
	if err := l.WriteFile(ctx, l.id, "/tmp/folder.tar", out); err != nil {
		return err
	}
	_, err := l.run(ctx, "mkdir unpacked && tar -xf /tmp/folder.tar -C unpacked")
	return err
}

func (l *lab) shareAndCompare(ctx context.Context, dir string) error {
	shared, err := l.Share(ctx, l.id, client.Folder{Path: dir}, nil)
	if err != nil {
		return err
	}
	changes, err := l.Changes(ctx, l.id)
	if err == nil && (shared.Files != folderFiles || !changes.Live || len(changes.Changes) > 0) {
		err = fmt.Errorf("%d files went in, and %d of them differ %q", shared.Files, len(changes.Changes), changes.Warnings)
	}
	return err
}
