package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"belljar/app/client"
	"belljar/app/fault"
)

// maxDepth ends the copy of a guest that makes up folders without end.
const maxDepth = 128

// download copies a guest's file or folder to the host, by the rules of cp -r.
// The name at the top comes from the user, never from the guest.
func (c *copier) download(ctx context.Context, from, to string) error {
	if to == "-" {
		return c.print(ctx, from)
	}
	dir, err := c.guestFolder(ctx, from)
	if err != nil {
		return err
	}
	info, err := os.Stat(to)
	into := err == nil && info.IsDir() || os.IsPathSeparator(to[len(to)-1])
	if name := path.Base(from); into && isPlainName(name) && path.Clean(from) != "~" {
		to = filepath.Join(to, name)
	} else if c.many && !into {
		return notAFolder(to)
	}
	if dir == nil {
		return c.get(ctx, from, func(content io.Reader) (int64, error) { return saveAs(to, content) })
	}
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	return c.downloadFolder(ctx, from, dir, root, 0)
}

func (c *copier) print(ctx context.Context, from string) error {
	return c.get(ctx, from, func(content io.Reader) (int64, error) { return io.Copy(c.app.stdout, content) })
}

func (c *copier) get(ctx context.Context, from string, save func(io.Reader) (int64, error)) error {
	content, err := c.ReadFile(ctx, c.ref, from)
	if err != nil {
		return err
	}
	defer content.Close()
	n, err := save(content)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.New(fault.GuestFailed, "%s broke off after %s.", from, count(n, "byte")).WithHint("`belljar ls` shows whether the sandbox still runs.")
	}
	if err == nil {
		c.copied(n)
	}
	return err
}

// isPlainName reports whether name is one entry of a folder on this OS: not a
// path, and on Windows not a device or a stream.
func isPlainName(name string) bool {
	return name != "." && filepath.IsLocal(name) && filepath.Base(name) == name && !strings.ContainsRune(name, 0)
}

func (c *copier) downloadFolder(ctx context.Context, from string, dir *client.Dir, to *os.Root, depth int) error {
	if dir.Truncated {
		c.skip(from+"/...", "The folder has more entries than the limit dir_entries.")
	}
	written := writtenNames{}
	for _, entry := range dir.Entries {
		source := guestJoin(from, entry.Name)
		var err error
		switch {
		case !isPlainName(entry.Name):
			c.skip(source, "That cannot be a file's name on this computer.")
		case written.wouldReplace(to, entry.Name):
			c.skip(source, "This disk cannot tell its name from another in the folder.")
		case entry.Type == "file":
			err = c.get(ctx, source, func(content io.Reader) (int64, error) { return saveIn(to, entry.Name, content) })
		case entry.Type == "dir":
			err = c.descend(ctx, source, to, entry.Name, depth+1)
		default:
			c.skip(source, notRegular)
		}
		if err != nil && c.skipOrStop(source, err) != nil {
			return err
		}
	}
	return nil
}

func (c *copier) descend(ctx context.Context, from string, parent *os.Root, name string, depth int) error {
	if depth > maxDepth {
		return fault.New(fault.TooLarge, "The folders are nested more than %d deep.", maxDepth).WithHint("Pack them with tar in the guest, and copy that.")
	}
	dir, err := c.ReadDir(ctx, c.ref, from)
	if err != nil {
		return err
	}
	if err := parent.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return c.downloadFolder(ctx, from, dir, root, depth)
}

// writtenNames maps the folded form of each name in a folder to its first spelling.
type writtenNames map[string]string

// wouldReplace reports whether the disk takes name for one that came before, as
// those of Windows and macOS do with "a" and "A".
func (w writtenNames) wouldReplace(root *os.Root, name string) bool {
	folded := strings.ToLower(norm.NFC.String(strings.TrimRight(name, ". ")))
	first, seen := w[folded]
	if !seen {
		w[folded] = name
		return false
	}
	earlier, _ := root.Lstat(first)
	this, err := root.Lstat(name)
	return err == nil && os.SameFile(earlier, this)
}
