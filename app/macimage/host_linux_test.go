package macimage_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"howett.net/plist"

	"belljar/app/macimage/macdisk"
	"belljar/vzmac"
)

// volume stands for APFS. A disk is one of these as JSON, then zeros.
type volume map[string]file

type file struct {
	Data []byte
	Mode fs.FileMode
	UID  uint32
}

func (v volume) put(name, text string)   { v[name] = file{Data: []byte(text), Mode: 0o644} }
func (v volume) text(name string) string { return string(v[name].Data) }

func (v volume) bytes() []byte {
	data, _ := json.Marshal(v)
	return append(data, make([]byte, 256<<10-len(data))...)
}

func (v volume) save(disk string) error { return os.WriteFile(disk, v.bytes(), 0o600) }

func load(disk string) (v volume, err error) {
	data, err := os.ReadFile(disk)
	if err != nil {
		return nil, err
	}
	return v, json.Unmarshal(bytes.TrimRight(data, "\x00"), &v)
}

// host stands for a Mac's programs, but for sqlite3, which is the real one.
type host struct {
	dir string

	mu sync.Mutex
	// attached is the disk's path, and point is where it is mounted.
	attached, point string
	// mounted is every volume as it was when it was mounted.
	mounted []volume
	// failures are the next errors of each program.
	failures map[string][]string
}

func (h *host) Facts(context.Context) vzmac.Facts {
	return vzmac.Facts{Version: "15.1", Arch: "arm64", Hypervisor: true, Helper: filepath.Join(h.dir, "belljar-vz")}
}

func (*host) FreeBytes(string) (int64, error) { return 100e9, nil }

func (h *host) with(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

var entities = []map[string]string{
	{"dev-entry": "disk4", "content-hint": "GUID_partition_scheme"},
	{"dev-entry": "disk4s1", "content-hint": "Apple_APFS_ISC"},
	{"dev-entry": "disk4s2", "content-hint": "Apple_APFS"},
	{"dev-entry": "disk7s1", "role": "System"},
	{"dev-entry": "disk7s5", "role": "Data"},
}

func (h *host) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name, last := filepath.Base(program), args[len(args)-1]
	if next := h.failures[name]; len(next) > 0 {
		h.failures[name] = next[1:]
		return nil, errors.New(next[0])
	}
	line := name + " " + strings.Join(args, " ")
	switch is := func(start string) bool { return strings.HasPrefix(line, start) }; {
	case name == "sqlite3":
		return macdisk.ThisMac{}.Run(ctx, name, args...)
	case is("diskutil image attach -plist -nomount ") && h.attached == "":
		h.attached = last
		return plist.Marshal(map[string]any{"system-entities": entities}, plist.XMLFormat)
	case is("hdiutil info -plist"):
		return plist.Marshal(map[string]any{"images": []any{
			map[string]any{"image-path": h.dir, "system-entities": []map[string]string{{"dev-entry": "/dev/disk2"}}},
			map[string]any{"image-path": h.attached, "system-entities": entities},
		}}, plist.XMLFormat)
	case is("hdiutil detach") && last == "/dev/disk4" && h.attached != "":
		h.attached, h.point = "", ""
		return nil, nil
	case is("mount -t apfs -o noowners") && slices.Contains(args, "/dev/disk7s5") && h.attached != "":
		return nil, h.mount(last)
	case is("umount") && last == h.point:
		return nil, h.unmount()
	case is("codesign --force --sign -"):
		return nil, os.CopyFS(filepath.Join(last, "Contents/_CodeSignature"), os.DirFS(filepath.Join(last, "Contents/MacOS")))
	case is("codesign --display -r-"):
		signed, err := os.ReadFile(filepath.Join(last, "Contents/_CodeSignature/belljar-guest"))
		return []byte("# designated => " + requirement(signed) + "\n"), err
	case is("csreq -r") && args[2] == "-b":
		return nil, os.Link(args[1], last)
	}
	return nil, fmt.Errorf("a Mac would refuse %q", line)
}

func requirement(program []byte) string { return fmt.Sprintf(`cdhash H"%x"`, sha256.Sum256(program)) }

func (h *host) mount(point string) error {
	v, err := load(h.attached)
	if err != nil {
		return err
	}
	h.point, h.mounted = point, append(h.mounted, v)
	for name, f := range v {
		path := filepath.Join(point, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755))
		switch f.Mode.Type() {
		case fs.ModeDir:
			err = errors.Join(err, os.MkdirAll(path, 0o755))
		case fs.ModeSymlink:
			err = errors.Join(err, os.Symlink(string(f.Data), path))
		default:
			err = errors.Join(err, os.WriteFile(path, f.Data, f.Mode), os.Link(path, h.inode(name)))
		}
	}
	return err
}

// inode is a second name of a file that was on the disk, which tells it from a new one.
func (h *host) inode(name string) string {
	return filepath.Join(h.dir, fmt.Sprintf("inode-%d-%x", len(h.mounted), sha256.Sum256([]byte(name))))
}

// unmount gives all that is new to nobody, as a mount with noowners does.
func (h *host) unmount() error {
	before, after := h.mounted[len(h.mounted)-1], volume{}
	err := filepath.Walk(h.point, func(path string, info fs.FileInfo, err error) error {
		name, inside := strings.CutPrefix(path, h.point+"/")
		if err != nil || !inside {
			return err
		}
		f := file{Mode: info.Mode(), UID: 99}
		old, _ := os.Stat(h.inode(name))
		if info.Mode().IsRegular() {
			f.Data, err = os.ReadFile(path)
		} else {
			f.Data = before[name].Data
		}
		for known := range before {
			if os.SameFile(old, info) || !info.Mode().IsRegular() && strings.HasPrefix(known+"/", name+"/") {
				f.UID = before[name].UID
			}
		}
		after[name] = f
		return err
	})
	point := h.point
	h.point = ""
	return errors.Join(err, after.save(h.attached), os.RemoveAll(point))
}

func (h *host) Chown(device string, uid, _ uint32, paths ...string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	v, err := load(h.attached)
	if err != nil || device != "/dev/rdisk4s2" || h.point != "" {
		return fmt.Errorf("%s is not the container of a disk that is not mounted", device)
	}
	for _, name := range paths {
		f, found := v[name]
		if !found {
			return fmt.Errorf("there is no %s", name)
		}
		f.UID = uid
		v[name] = f
	}
	return v.save(h.attached)
}
