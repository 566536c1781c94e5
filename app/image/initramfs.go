package image

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cavaliergopher/cpio"

	"belljar/guest/wire"
)

// WriteInitramfs writes the initramfs for one boot: the image's modules, the
// agent program at the given path as /init, and what it must know. It fails for
// a kernel that would not start.
func (i *Image) WriteInitramfs(path, agent string, boot wire.Boot) (err error) {
	if err := i.checkKernel(); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()

	// The kernel reads one archive after another.
	modules, err := os.Open(filepath.Join(i.dir, modulesFile))
	if err != nil {
		return err
	}
	defer func() { _ = modules.Close() }()
	if _, err := io.Copy(out, modules); err != nil {
		return err
	}

	archive := cpio.NewWriter(out)
	if err := addFile(archive, "init", agent); err != nil {
		return err
	}
	boot.Image = wire.Image{Headless: i.Headless, Env: i.Config.Env, WorkingDir: i.Config.WorkingDir, User: i.Config.User}
	config, err := json.Marshal(boot)
	if err != nil {
		return err
	}
	if err := addEntry(archive, wire.BootFile, cpio.TypeReg|0o600, config); err != nil {
		return err
	}
	return archive.Close()
}

func addFile(archive *cpio.Writer, name, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&cpio.Header{Name: name, Mode: cpio.TypeReg | 0o700, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}

func addEntry(archive *cpio.Writer, name string, mode cpio.FileMode, data []byte) error {
	if err := archive.WriteHeader(&cpio.Header{Name: name, Mode: mode, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}
