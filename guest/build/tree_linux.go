package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"belljar/guest/agent"
	"belljar/guest/process"
	"belljar/guest/wire"
)

const (
	mounts   = "/run/build"
	root     = mounts + "/tree"
	work     = mounts + "/scratch/build"
	scaffold = work + "/scaffold"
	private  = work + "/private"
	bundle   = "/etc/ssl/certs/ca-certificates.crt"
)

// tree serves the host's calls, which come one at a time.
type tree struct {
	findDisk func(name string) (string, error)
	// image names the disks of the image's own layers.
	image  []string
	runner *process.Runner

	mounted map[string]bool
	// lower are the folders that the tree is made of, the top one first.
	lower, committed []string
	upper            string
}

// Handle adds a builder's calls.
func Handle(server *agent.Server, runner *process.Runner, findDisk func(string) (string, error), layers []string) {
	t := &tree{findDisk: findDisk, image: layers, runner: runner, mounted: map[string]bool{}}
	agent.Command(server, wire.OpBuildOpen, t.open)
	agent.Stream(server, wire.OpBuildExec, func(c *agent.Call, req wire.Exec) error {
		return inside(func() error { return runner.Exec(c, req) })
	})
	agent.Stream(server, wire.OpBuildPut, put)
	agent.Query(server, wire.OpBuildRead, read)
	agent.Stream(server, wire.OpBuildCommit, t.commit)
}

// inside runs f on a thread whose root is the tree, as is that of any program
// that f starts. The thread is not used again.
func inside(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = errors.Join(unix.Chroot(root), unix.Chdir("/"))
		}
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

func (t *tree) open(_ context.Context, req wire.BuildOpen) error {
	if err := t.close(); err != nil {
		return err
	}
	if err := errors.Join(t.mountDisk("scratch", unix.MS_NOATIME), t.mountDisk("root", unix.MS_RDONLY), raiseScaffold()); err != nil {
		return err
	}
	t.lower = []string{scaffold, mounts + "/root"}
	for _, name := range slices.Concat(t.image, req.Disks) {
		if err := t.mountDisk(name, unix.MS_RDONLY); err != nil {
			return err
		}
		t.lower = slices.Insert(t.lower, 0, mounts+"/"+name)
	}
	return t.mount()
}

// mountDisk can show a disk a second time, beside the machine's own use of it.
func (t *tree) mountDisk(name string, flags uintptr) error {
	if t.mounted[name] {
		return nil
	}
	device, err := t.findDisk(name)
	if err == nil {
		err = mountAt(device, mounts+"/"+name, "ext4", flags, "")
	}
	t.mounted[name] = err == nil
	return err
}

func mountAt(source, target, kind string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// raiseScaffold makes what commands need and an image may lack. It lies below
// every layer, and so becomes part of none.
func raiseScaffold() error {
	var errs []error
	for _, dir := range []string{"/dev", "/proc", "/sys", "/etc", "/tmp", wire.BuildDir} {
		errs = append(errs, os.MkdirAll(scaffold+dir, 0o755))
	}
	return errors.Join(append(errs,
		unix.Chmod(scaffold+"/tmp", 0o1777),
		os.WriteFile(scaffold+"/etc/resolv.conf", []byte("nameserver 127.0.0.1\n"), 0o644),
		os.WriteFile(scaffold+"/etc/hosts", []byte("127.0.0.1 localhost belljar\n::1 localhost\n"), 0o644),
		os.MkdirAll(private+"/lists/partial", 0o755), os.MkdirAll(private+"/archives/partial", 0o755),
	)...)
}

// mount starts a layer. The options keep its changes to whole files and whiteouts.
func (t *tree) mount() error {
	dir, err := os.MkdirTemp(work, "")
	if err != nil {
		return err
	}
	t.upper = dir + "/u"
	if err := errors.Join(os.Mkdir(t.upper, 0o755), os.Mkdir(dir+"/w", 0o700)); err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s/w,redirect_dir=nofollow,metacopy=off,index=off,xino=on,volatile",
		strings.Join(slices.Concat(t.committed, t.lower), ":"), t.upper, dir)
	if err := mountAt("overlay", root, "overlay", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, options); err != nil {
		return err
	}
	for target, source := range map[string]string{"/dev": "/dev", "/proc": "/proc", "/sys": "/sys", wire.BuildDir: private} {
		if err := mountAt(source, root+target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return err
		}
	}
	// The machine's bundle has the gate's authority and the host's. A layer may have added others.
	machine, _ := os.ReadFile(bundle)
	return inside(func() error {
		return os.WriteFile(wire.BuildBundle, slices.Concat(machine, []byte("\n"), readStart(bundle, 8<<20)), 0o644)
	})
}

// close ends what the layer's commands left running.
func (t *tree) close() error {
	if t.upper == "" {
		return nil
	}
	t.runner.KillJobs()
	t.upper = ""
	return unix.Unmount(root, unix.MNT_DETACH)
}

func read(_ context.Context, req wire.BuildRead) (map[string][]byte, error) {
	files := map[string][]byte{}
	return files, inside(func() error {
		for _, pattern := range req.Patterns {
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				if content := readStart(path, req.MaxBytes); content != nil && len(files) < req.MaxFiles {
					files[path] = content
				}
			}
		}
		return nil
	})
}

// readStart returns nil for what is not a regular file that can be read.
func readStart(path string, limit int64) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	content := make([]byte, min(info.Size(), limit))
	n, _ := f.ReadAt(content, 0)
	return content[:n]
}
