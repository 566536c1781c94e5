package build

import (
	"archive/tar"
	"bufio"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// commit sends the layer's changes, and starts the next layer on top of them.
func (t *tree) commit(c *agent.Call, _ struct{}) error {
	upper := t.upper
	if err := t.close(); err != nil {
		return err
	}
	if err := c.Answer(nil); err != nil {
		return err
	}
	out := bufio.NewWriterSize(dataFrames{c}, agent.BulkBuffer)
	err := pack(upper, out)
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		t.committed = slices.Insert(t.committed, 0, upper)
		err = t.mount()
	}
	var exit wire.Exit
	if err != nil {
		exit.Code = 1
		_ = wire.WriteFrame(c, wire.FrameStderr, []byte(err.Error()+"\n"))
	}
	return wire.WriteJSON(c, wire.FrameExit, exit)
}

type dataFrames struct{ to io.Writer }

func (d dataFrames) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, agent.BulkBuffer) {
		if err := wire.WriteFrame(d.to, wire.FrameData, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// pack writes an overlay's upper folder as a tar stream, each folder before its content.
func pack(upper string, out io.Writer) error {
	archive, linked, buffer := tar.NewWriter(out), map[uint64]string{}, make([]byte, agent.BulkBuffer)
	err := filepath.WalkDir(upper, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == upper || entry.Type() == fs.ModeSocket {
			return err
		}
		h, err := header(path, path[len(upper)+1:], linked)
		if err == nil {
			err = archive.WriteHeader(h)
		}
		if err != nil || h.Size == 0 {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		_, err = io.CopyBuffer(archive, io.LimitReader(f, h.Size), buffer)
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// header describes a file. linked has the first name of each inode that has several.
func header(path, name string, linked map[uint64]string) (_ *tar.Header, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	// PAX keeps fractions of seconds, which Fontconfig compares.
	h := &tar.Header{
		Name: name, Mode: int64(stat.Mode & 0o7777), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime(),
		Format: tar.FormatPAX, PAXRecords: attributes(path),
	}
	switch kind := info.Mode().Type(); {
	case kind == fs.ModeDir:
		h.Typeflag = tar.TypeDir
	case kind == fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = os.Readlink(path)
	case kind == fs.ModeNamedPipe:
		h.Typeflag = tar.TypeFifo
	case kind != 0:
		// No layer has devices, so each is taken for a whiteout.
		h.Typeflag = tar.TypeChar
	case linked[stat.Ino] != "":
		h.Typeflag, h.Linkname = tar.TypeLink, linked[stat.Ino]
	default:
		h.Typeflag, h.Size = tar.TypeReg, info.Size()
		if stat.Nlink > 1 {
			linked[stat.Ino] = name
		}
	}
	return h, err
}

// attributes gives a file's extended attributes as PAX records.
func attributes(path string) map[string]string {
	records, buffer := map[string]string{}, make([]byte, 4096)
	n, _ := unix.Llistxattr(path, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(n, 0)]), "\x00") {
		if name != wire.OpaqueXattr && !strings.HasPrefix(name, "user.") {
			continue
		}
		if n, err := unix.Lgetxattr(path, name, buffer); err == nil {
			records["SCHILY.xattr."+name] = string(buffer[:n])
		}
	}
	return records
}
