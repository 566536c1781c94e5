package folders

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"belljar/app/client"
	"belljar/app/filenames"
	"belljar/app/gitrepo"
)

// hostFolder is a shared folder as it is on the host, for the length of one
// task. Every access goes through root, which nothing can lead out of.
type hostFolder struct {
	root *os.Root
	// path has no links in it.
	path  string
	hider *filenames.Hider
	// own is Belljar's home, which may lie in the folder.
	own fs.FileInfo
	// listings are by folder, then by the key of a name.
	listings map[string]map[string][]string
	// made are the folders that a save has made, by the path that it asked for.
	made map[string]string
	// above is where the folder lies in a repository's own folder, if it does: ".git/hooks".
	above string
}

func (o Options) openHost(folder client.Folder) (*hostFolder, error) {
	resolved, err := filepath.EvalSymlinks(folder.Path)
	if err != nil {
		return nil, err
	}
	if filenames.Key(filepath.Base(resolved)) == ".docker" {
		folder.Hide = append([]string{"/config.json"}, folder.Hide...)
	}
	hider, err := filenames.NewHider(folder.Hide)
	if err != nil {
		return nil, err
	}
	own, err := os.Stat(o.Home.Dir())
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(resolved)
	return &hostFolder{
		root: root, path: resolved, hider: hider, own: own, above: placeInRepository(resolved),
		listings: map[string]map[string][]string{}, made: map[string]string{},
	}, err
}

func (d *hostFolder) close() { _ = d.root.Close() }

func (d *hostFolder) full(p string) string { return filepath.Join(d.path, p) }

// spot is how a path stands on the host.
type spot struct {
	// existing is the longest start of the path that is there, spelled just so.
	existing string
	info     fs.FileInfo // of existing
	// twin is what another system would take the next name for.
	twin string
	// own says that it leads into Belljar's home.
	own bool
}

// locate follows no link, and compares names itself, so that it finds the same
// on a disk that ignores case as on one that does not.
func (d *hostFolder) locate(p string) (s spot) {
	for prefix := range prefixes(p) {
		if s.info != nil && s.info.Mode().Type() != fs.ModeDir {
			break
		}
		name := prefix[strings.LastIndexByte(prefix, '/')+1:]
		alike := d.listing(s.existing)[filenames.Key(name)]
		if !slices.Contains(alike, name) {
			if len(alike) > 0 {
				s.twin = path.Join(s.existing, alike[0])
			}
			break
		}
		info, err := d.root.Lstat(prefix)
		if err != nil {
			break
		}
		s.existing, s.info, s.own = prefix, info, s.own || os.SameFile(info, d.own)
	}
	return s
}

func (d *hostFolder) listing(dir string) map[string][]string {
	if names, ok := d.listings[dir]; ok {
		return names
	}
	names := map[string][]string{}
	if f, err := d.root.Open(path.Clean(dir)); err == nil {
		all, _ := f.Readdirnames(0)
		_ = f.Close()
		for _, name := range all {
			key := filenames.Key(name)
			names[key] = append(names[key], name)
		}
	}
	d.listings[dir] = names
	return names
}

// wrote keeps the listings true after a write.
func (d *hostFolder) wrote(p string, exists bool) {
	names, name := d.listing(parent(p)), path.Base(p)
	key := filenames.Key(name)
	if names[key] = slices.DeleteFunc(names[key], func(n string) bool { return n == name }); exists {
		names[key] = append(names[key], name)
	}
	delete(d.listings, p)
}

var (
	errSpecial = errors.New("it is a device, pipe or socket")
	errKeyFile = errors.New("it holds a key or a password")
)

// source is a file or link of the host, as a guest may see it.
type source struct {
	io.Reader
	item  item // but for its hash
	close func() error
}

// open fails with errKeyFile for a file of which a guest may see nothing.
func (d *hostFolder) open(p string, info fs.FileInfo) (*source, error) {
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := d.root.Readlink(p)
		return &source{strings.NewReader(filepath.ToSlash(target)), item{Kind: kindLink, Size: int64(len(target))}, func() error { return nil }}, err
	}
	if !isFile(info) {
		return nil, errSpecial
	}
	f, err := d.root.OpenFile(p, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	src, err := newSource(d.asGitPath(p), f)
	if err != nil {
		_ = f.Close()
	}
	return src, err
}

// isFile also takes a file that Windows keeps in a cloud.
func isFile(info fs.FileInfo) bool { return info.Mode().Type()&^fs.ModeIrregular == 0 }

func newSource(p string, f *os.File) (*source, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !isFile(info) {
		return nil, errSpecial
	}
	in := bufio.NewReaderSize(f, int(min(info.Size()+1, filenames.KeySearch)))
	src := &source{in, item{Kind: kindFile, Size: info.Size(), Exec: info.Mode()&0o100 != 0, Mode: info.Mode().Perm()}, f.Close}
	// Some disks keep time in steps of two seconds.
	if time.Since(info.ModTime()) > 2*time.Second {
		src.item.UnixNano = info.ModTime().UnixNano()
	}
	head, err := in.Peek(in.Size())
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case filenames.HoldsKey(head) && !strings.Contains("/"+p, "/.git/objects/"): // Git needs all its objects.
		return nil, errKeyFile
	case !gitrepo.MayHoldCredentials(p):
		return src, nil
	}
	content, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	clean, err := gitrepo.Scrub(p, content)
	if err != nil {
		return nil, errKeyFile
	}
	src.Reader, src.item.Size, src.item.Secret = bytes.NewReader(clean), int64(len(clean)), !bytes.Equal(clean, content)
	return src, nil
}

// with completes the source's item with what was learnt of its content.
func (s *source) with(content item) item {
	it := s.item
	it.Hash, it.Size, it.Program = content.Hash, content.Size, content.Program
	return it
}

// current returns what is at p, and copies its content to w.
func (d *hostFolder) current(p string, w io.Writer) (item, error) {
	s := d.locate(p)
	if s.existing != p || s.info == nil {
		return item{}, nil
	}
	if s.info.IsDir() {
		return item{Kind: kindDir, Mode: s.info.Mode().Perm()}, nil
	}
	src, err := d.open(p, s.info)
	if errors.Is(err, errKeyFile) {
		return item{Kind: kindFile, Secret: true}, nil
	}
	if err != nil {
		return item{}, err
	}
	defer func() { _ = src.close() }()
	sum := newDigest()
	_, err = io.Copy(io.MultiWriter(sum, w), src)
	return src.with(sum.item(src.item.Kind)), err
}

// checkLink returns where a link at p would lead, if that is inside the folder.
func (d *hostFolder) checkLink(p, target string) (string, error) {
	resolved, err := filenames.LinkTarget(p, target)
	if err != nil {
		return "", err
	}
	// One of the host's own links may lie on the way.
	if _, err := d.root.Stat(resolved); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return "", errors.New("It is a link that leads outside the folder, or may.")
	}
	return resolved, nil
}
