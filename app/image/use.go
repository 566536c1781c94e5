package image

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"

	"belljar/app/home"
)

const homesDir = "homes"

func (s *Store) useLock(digest string) string {
	return filepath.Join(s.dir, "in-use", strings.Replace(digest, ":", "-", 1))
}

// Hold keeps every process from removing an image until ctx ends. It fails if the image has just gone.
func (s *Store) Hold(ctx context.Context, img *Image) error {
	if s == nil || !IsDigest(img.Digest) {
		return nil
	}
	lock, err := s.lock(ctx, s.useLock(img.Digest), (*flock.Flock).TryRLockContext)
	if err != nil {
		return context.Cause(ctx) // Nothing is removed from a store that cannot be written.
	}
	context.AfterFunc(ctx, func() { _ = lock.Close() })
	_, err = s.Get(img.Digest)
	return err
}

// Serves notes that a home uses the store, so that the images of its stopped
// sandboxes and its checkpoints stay, whichever home removes images.
func (s *Store) Serves(h home.Home) error {
	dir, err := filepath.Abs(h.Dir())
	if err == nil {
		err = os.MkdirAll(filepath.Join(s.dir, homesDir), 0o700)
	}
	if err != nil {
		return err
	}
	s.homes() // It forgets those that are gone.
	return home.WriteFile(filepath.Join(s.dir, homesDir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir)))), []byte(dir))
}

func (s *Store) homes() (homes []home.Home) {
	names, _ := namesIn(filepath.Join(s.dir, homesDir))
	for _, name := range names {
		note := filepath.Join(s.dir, homesDir, name)
		dir, err := home.ReadText(note)
		if err != nil || strings.HasPrefix(name, ".") { // That one is being written.
			continue
		}
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			_ = os.Remove(note)
		} else {
			homes = append(homes, home.Home(dir))
		}
	}
	return homes
}

var anyDigest = regexp.MustCompile(`sha256:[0-9a-f]{64}`)

// pinned has every digest in a record of a sandbox or a checkpoint, with which of the two that is.
// It reads them as text, so that it knows those of any version, and those that are damaged.
func (s *Store) pinned() map[string]string {
	users := map[string]string{}
	for _, h := range s.homes() {
		for _, kind := range [][2]string{{"a checkpoint", h.Checkpoints()}, {"a sandbox", h.Sandboxes()}} {
			root := os.DirFS(kind[1])
			records, _ := fs.Glob(root, "*/*.json")
			for _, record := range records {
				data, _ := fs.ReadFile(root, record)
				for _, digest := range anyDigest.FindAll(data, -1) {
					users[string(digest)] = kind[0]
				}
			}
		}
	}
	return users
}

func (s *Store) isHeld(digest string) bool {
	lock := flock.New(s.useLock(digest), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	mine, err := lock.TryLock()
	return err == nil && !mine
}
