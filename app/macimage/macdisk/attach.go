// Package macdisk edits the disk of a stopped macOS guest from the host.
//
// Mounting hands a disk to the host's kernel, so an Editor has exactly one: the
// disk in the bundle of its own folder.
package macdisk

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/lima-vm/lima/v2/pkg/apfs"
	"howett.net/plist"

	"belljar/app/fault"
	"belljar/hypervisor"
)

const (
	commandTime = 2 * time.Minute
	busyTries   = 5
	busyPause   = 500 * time.Millisecond
)

// Host is the Mac.
type Host interface {
	// Run runs one of macOS's programs, and returns its standard output. An
	// error holds what it wrote to standard error.
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	// Chown sets owners on the Data volume of an APFS container that is not mounted.
	Chown(device string, uid, gid uint32, paths ...string) error
}

// ThisMac is the real Host.
type ThisMac struct{}

// Run asks for English, as some errors are told apart by their words.
func (ThisMac) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "LC_ALL=C"), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %.500s", filepath.Base(program), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// Chown rewrites the inodes in place, which needs no password.
func (ThisMac) Chown(device string, uid, gid uint32, paths ...string) (err error) {
	// A pulled disk is hostile input to the parser.
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("reading APFS: %v", reason)
		}
	}()
	return apfs.Chown(device, apfs.VolRoleData, uid, gid, paths...)
}

// Editor edits the bundle in its folder.
type Editor struct {
	Host Host
	// Dir is a private folder, named by an absolute path.
	Dir string
}

// Bundle is the folder of the bundle.
func (e Editor) Bundle() string { return filepath.Join(e.Dir, "bundle") }

func (e Editor) disk() string { return filepath.Join(e.Bundle(), hypervisor.MacDisk) }

// devices are the names in /dev of an attached disk and its parts.
type devices struct{ disk, container, data string }

var deviceName = regexp.MustCompile(`^disk\d+(s\d+)*$`)

type entity struct {
	Device string `plist:"dev-entry"`
	Hint   string `plist:"content-hint"`
	Role   string `plist:"role"`
}

func devicesOf(entities []entity) (d devices) {
	for _, e := range entities {
		switch name := strings.TrimPrefix(e.Device, "/dev/"); {
		case !deviceName.MatchString(name):
		case e.Role == "Data":
			d.data = cmp.Or(d.data, name)
		case e.Hint == "Apple_APFS":
			d.container = cmp.Or(d.container, name)
		default:
			// The whole disk comes first.
			d.disk = cmp.Or(d.disk, name)
		}
	}
	return d
}

var errNoDataVolume = fault.New(fault.Unsupported, "The disk has no macOS Data volume that this Mac can mount.").
	WithHint("It must hold macOS 15 or later, without FileVault.")

// attached calls use while the disk is attached, and nothing of it mounted. No
// command is cut short, as that would leave its outcome unknown.
func (e Editor) attached(ctx context.Context, use func(context.Context, devices) error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	out, err := e.patiently(ctx, "/usr/sbin/diskutil", "image", "attach", "-plist", "-nomount", e.disk())
	if err != nil {
		return err
	}
	var answer struct {
		Entities []entity `plist:"system-entities"`
	}
	_, err = plist.Unmarshal(out, &answer)
	d := devicesOf(answer.Entities)
	if err != nil || d.disk == "" {
		return errors.Join(errNoDataVolume.WithCause(err), e.Release(ctx))
	}
	defer func() { err = cmp.Or(err, e.detach(ctx, d.disk)) }()
	if d.data == "" || d.container == "" {
		return errNoDataVolume
	}
	return use(ctx, d)
}

// patiently waits for Spotlight and the like, which hold a new disk for a moment.
func (e Editor) patiently(ctx context.Context, program string, args ...string) ([]byte, error) {
	for try := 1; ; try++ {
		out, err := e.Host.Run(ctx, program, args...)
		if err == nil || try == busyTries || !busy.MatchString(err.Error()) {
			return out, err
		}
		time.Sleep(time.Duration(try) * busyPause)
	}
}

var busy = regexp.MustCompile(`Resource (temporarily unavailable|busy)`)

func (e Editor) detach(ctx context.Context, disk string) error {
	_, err := e.patiently(ctx, "/usr/bin/hdiutil", "detach", "/dev/"+disk)
	if err != nil {
		_, err = e.Host.Run(ctx, "/usr/bin/hdiutil", "detach", "-force", "/dev/"+disk)
	}
	return err
}

// Release detaches the disk if a process that was killed left it attached.
func (e Editor) Release(ctx context.Context) error {
	ours, err := os.Stat(e.disk())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	out, err := e.Host.Run(ctx, "/usr/bin/hdiutil", "info", "-plist")
	if err != nil {
		return err
	}
	var info struct {
		Images []struct {
			Path     string   `plist:"image-path"`
			Entities []entity `plist:"system-entities"`
		} `plist:"images"`
	}
	_, err = plist.Unmarshal(out, &info)
	for _, image := range info.Images {
		if file, statErr := os.Stat(image.Path); statErr == nil && os.SameFile(file, ours) {
			err = errors.Join(err, e.detach(ctx, devicesOf(image.Entities).disk))
		}
	}
	return err
}

// edit mounts the Data volume for change, and then gives what was made to its owners.
func (e Editor) edit(ctx context.Context, change func(context.Context, *volume) error) error {
	v := &volume{made: map[owner][]string{}}
	err := e.attached(ctx, func(ctx context.Context, d devices) (err error) {
		point := filepath.Join(e.Dir, "mount")
		if err := os.MkdirAll(point, 0o700); err != nil {
			return err
		}
		if _, err := e.Host.Run(ctx, "/sbin/mount", "-t", "apfs", "-o", "noowners,nobrowse,nosuid,nodev,noexec", "/dev/"+d.data, point); err != nil {
			return errNoDataVolume.WithCause(err)
		}
		defer func() {
			_, unmounted := e.patiently(ctx, "/sbin/umount", point)
			err = cmp.Or(err, unmounted)
		}()
		if v.root, err = os.OpenRoot(point); err != nil {
			return err
		}
		defer v.root.Close()
		return change(ctx, v)
	})
	if err != nil || len(v.made) == 0 {
		return err
	}
	return e.attached(ctx, func(_ context.Context, d devices) error { return e.chown(ctx, "/dev/r"+d.container, v.made) })
}

// chown gives up on a disk whose trees have no end. Detaching it then ends the reads.
func (e Editor) chown(ctx context.Context, device string, made map[owner][]string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		var err error
		for o, paths := range made {
			err = errors.Join(err, e.Host.Chown(device, o.uid, o.gid, paths...))
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
