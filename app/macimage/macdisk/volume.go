package macdisk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// maxFile caps what is read from a guest's disk.
const maxFile = 64 << 20

type owner struct{ uid, gid uint32 }

var rootWheel = owner{0, 0}

// volume is a mounted Data volume. Its content is hostile, and no link in it
// leads out to the host.
type volume struct {
	root *os.Root
	// made lists the new files and folders, which belong to nobody so far.
	made map[owner][]string
}

// folder makes a folder and its parents. A link in its place is refused, since
// the guest would follow it to somewhere else than the host does.
func (v *volume) folder(name string, o owner) error {
	if name == "." {
		return nil
	}
	if err := v.folder(path.Dir(name), o); err != nil {
		return err
	}
	switch info, err := v.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && !info.IsDir():
		return fmt.Errorf("/%s is not a folder", name)
	default:
		return err
	}
	v.made[o] = append(v.made[o], name)
	return errors.Join(v.root.Mkdir(name, 0o755), v.root.Chmod(name, 0o755))
}

// put writes a new file in the place of whatever is there. Its mode does not
// depend on the daemon's umask.
func (v *volume) put(name string, data []byte, mode fs.FileMode, o owner) error {
	if err := v.folder(path.Dir(name), o); err != nil {
		return err
	}
	if err := v.root.RemoveAll(name); err != nil {
		return err
	}
	v.made[o] = append(v.made[o], name)
	return errors.Join(v.root.WriteFile(name, data, mode), v.root.Chmod(name, mode))
}

// read takes only a plain file, as a FIFO would never end.
func (v *volume) read(name string) ([]byte, error) {
	info, err := v.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("/%s is not a plain file of a usual size", name)
	}
	return v.root.ReadFile(name)
}

// rewrite changes a file that read has taken. It keeps its owner and its mode.
func (v *volume) rewrite(name string, data []byte) error { return v.root.WriteFile(name, data, 0) }

// touch makes an empty file of root's, unless something has that name.
func (v *volume) touch(name string) error {
	if _, err := v.root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return v.put(name, nil, 0o644, rootWheel)
}
