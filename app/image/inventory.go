package image

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/hypervisor/disk"
)

// Entry is a folder of the store, whole or not.
type Entry struct {
	*Image
	// Damage says what is wrong with it, and UsedBy what needs it. Either may be empty.
	Damage, UsedBy string
}

// Inventory lists the store, newest first. It leaves out only what a newer Belljar made.
func (s *Store) Inventory() (entries []Entry, err error) {
	names, err := namesIn(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	pinned := s.pinned()
	for _, name := range names {
		digest := strings.Replace(name, "-", ":", 1)
		if !IsDigest(digest) {
			continue
		}
		img, damage := s.open(digest)
		if img.Version > formatVersion {
			continue
		}
		e := Entry{Image: img, UsedBy: pinned[digest]}
		if damage != nil {
			e.Damage = damage.Error()
		}
		if s.isHeld(digest) {
			e.UsedBy = "a sandbox"
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.Created.Compare(a.Created) })
	return entries, nil
}

// Title is the name by which people know the image.
func (i *Image) Title() string {
	if (i.Source != "" && IsReference(i.Name) || i.Sizes[keyFile] > 0) && len(i.Tags) > 0 && !slices.Contains(i.Tags, i.Name) { // Its first tag has moved on.
		return i.Tags[0]
	}
	return cmp.Or(i.Name, i.Digest)
}

// View is the image as the API shows it.
func (i *Image) View() client.Image {
	return client.Image{
		Name: i.Title(), Digest: i.Digest, OS: i.OS, Arch: i.Arch, Tags: i.Tags, Bytes: i.Bytes(), Created: i.Created, Headless: i.Headless, Source: i.Source,
	}
}

// NameFor is a name by which a create gets that very image.
func (s *Store) NameFor(img *Image) string {
	if s.isCurrentByName(img) {
		return img.Name
	}
	return append(slices.Clone(img.Tags), img.Digest)[0]
}

// shortDigest is how many digits of a digest name an image.
const shortDigest = 12

// Lookup finds an image by a name, a reference in its one spelling, or its digest's first 12 digits or more.
func (s *Store) Lookup(name string) (Entry, error) {
	entries, err := s.Inventory()
	if err != nil {
		return Entry{}, err
	}
	current, _ := s.Find(name)
	digits := strings.TrimPrefix(name, "sha256:")
	for _, matches := range []func(Entry) bool{
		func(e Entry) bool { return current != nil && e.Digest == current.Digest },
		func(e Entry) bool { return e.Is(name) || e.Name == name },
		func(e Entry) bool { return e.Is(name + ":latest") },
		func(e Entry) bool { return len(digits) >= shortDigest && strings.HasPrefix(e.Digest, "sha256:"+digits) },
	} {
		if i := slices.IndexFunc(entries, matches); i >= 0 && name != "" {
			return entries[i], nil
		}
	}
	return Entry{}, fault.New(fault.NotFound, "The store has no image %.200q.", name).WithHint("`belljar image ls` lists them.")
}

// Remove takes a name as Lookup does. If that is one of several tags, only the tag goes.
func (s *Store) Remove(ctx context.Context, name string) error {
	e, err := s.Lookup(name)
	if err != nil {
		return err
	}
	tag := slices.IndexFunc(e.Tags, func(tag string) bool { return tag == name || tag == name+":latest" })
	if tag < 0 || e.Damage != "" || len(e.Tags) == 1 && !s.isCurrentByName(e.Image) {
		return s.remove(ctx, e.Image)
	}
	return s.retag(ctx, func(img *Image) []string {
		return slices.DeleteFunc(slices.Clone(img.Tags), func(other string) bool { return other == e.Tags[tag] })
	})
}

// releaseTime is how long a sandbox that has just been deleted may take to let go of its image.
const releaseTime = 300 * time.Millisecond

func (s *Store) remove(ctx context.Context, img *Image) error {
	inUse := func(by string) error {
		return fault.New(fault.Conflict, "The image %s is in use by %s.", img.Title(), by).
			WithHint("Delete what uses it first: see `belljar ls` and `belljar checkpoint ls`, in each home that shares the store.")
	}
	patience, cancel := context.WithTimeout(ctx, releaseTime)
	defer cancel()
	lock, err := s.lock(patience, s.useLock(img.Digest), (*flock.Flock).TryLockContext)
	if errors.Is(err, context.DeadlineExceeded) {
		return inUse("a sandbox")
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(lock.Path()); _ = lock.Close() }()
	if by := s.pinned()[img.Digest]; by != "" {
		return inUse(by)
	}
	bin, err := s.Claim(ctx, "")
	if err != nil {
		return err
	}
	defer bin.Remove()
	return s.editing(ctx, func() error {
		return home.Patiently(func() error { return os.Rename(img.dir, filepath.Join(bin.Dir, "image")) })
	})
}

// isCurrentByName reports whether the image is the one that its own name means, without any tag.
func (s *Store) isCurrentByName(img *Image) bool {
	if !slices.Contains(Names(), img.Name) && !img.IsImported() && img.Mac == nil {
		return false
	}
	current, _ := s.For(img.Arch).Find(img.Name)
	return current != nil && current.Digest == img.Digest
}

// Prune removes unfinished work that nobody is at, and the images not in use that are
// damaged or that no name leads to. With pulled, all that came from a registry go too.
func (s *Store) Prune(ctx context.Context, pulled bool) (removed []Entry, err error) {
	entries, err := s.Inventory()
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		named := len(e.Tags) > 0 && (!pulled || e.Source == "") || s.isCurrentByName(e.Image)
		if e.UsedBy != "" || named && e.Damage == "" {
			continue
		}
		if err := s.remove(ctx, e.Image); err == nil {
			removed = append(removed, e)
		} else if !fault.Is(err, fault.Conflict) {
			return removed, err
		}
	}
	left, _ := namesIn(filepath.Join(s.dir, workDir)) // There may never have been any.
	for _, name := range left {
		dir := s.WorkDir(strings.TrimSuffix(name, ".lock"))
		clearUnlocked(dir, dir+".lock", dir+".lock")
	}
	clearUnlocked(filepath.Join(s.dir, "building"), filepath.Join(s.dir, "build.lock"))
	return removed, nil
}

// clearUnlocked removes a folder, and any other files, if nobody holds its lock.
func clearUnlocked(dir, lockFile string, others ...string) {
	lock := flock.New(lockFile)
	defer func() { _ = lock.Close() }()
	if mine, _ := lock.TryLock(); mine {
		for _, path := range append([]string{dir}, others...) {
			_ = os.RemoveAll(path) // What stays still counts in Usage.
		}
	}
}

// Usage is what the store takes on disk. A file that images share counts once.
func (s *Store) Usage() (total int64) {
	seen := map[int64][]fs.FileInfo{}
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		path := filepath.Join(s.dir, name)
		info, _ := os.Lstat(path) // Work comes and goes.
		if info == nil || !info.Mode().IsRegular() || slices.ContainsFunc(seen[info.Size()], func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			return nil
		}
		seen[info.Size()] = append(seen[info.Size()], info)
		size, _ := disk.DataBytes(path)
		total += size
		return nil
	})
	return total
}
