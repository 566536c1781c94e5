package image

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"belljar/app/home"
)

const (
	workDir = "work"
	lockGap = 50 * time.Millisecond
)

// Work is a folder in the store that one process at a time has. Prune removes
// those that nobody has.
type Work struct {
	Dir  string
	lock *flock.Flock
}

// WorkDir is the folder that Claim gives for key.
func (s *Store) WorkDir(key string) string {
	return filepath.Join(s.dir, workDir, strings.Replace(key, ":", "-", 1))
}

// Claim waits for the folder of key, with whatever was left in it. An empty key gives a new one.
func (s *Store) Claim(ctx context.Context, key string) (*Work, error) {
	if key == "" {
		key = strings.ToLower(rand.Text())
	}
	dir := s.WorkDir(key)
	lock, err := s.lock(ctx, dir+".lock", (*flock.Flock).TryLockContext)
	if err != nil {
		return nil, err
	}
	w := &Work{Dir: dir, lock: lock}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		w.Close()
		return nil, StoreFault(err)
	}
	return w, nil
}

// lock waits for a lock file. Its last holder may have removed it, so it is
// taken again until it is the one that is at path.
func (s *Store) lock(ctx context.Context, path string, take func(*flock.Flock, context.Context, time.Duration) (bool, error)) (*flock.Flock, error) {
	for {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, StoreFault(err)
		}
		lock := flock.New(path)
		if _, err := take(lock, ctx, lockGap); ctx.Err() != nil {
			_ = lock.Close()
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, StoreFault(err)
		}
		held, err := lock.Stat()
		if now, _ := os.Stat(path); err == nil && now != nil && os.SameFile(held, now) {
			return lock, nil
		}
		if _ = lock.Close(); err != nil {
			return nil, StoreFault(err)
		}
	}
}

// Close leaves the folder for whoever goes on with the work. It is safe to repeat.
func (w *Work) Close() { _ = w.lock.Close() }

// Remove ends the work. What cannot be removed is left for Prune.
func (w *Work) Remove() {
	_ = home.RemoveAll(w.Dir)
	_ = os.Remove(w.lock.Path())
	w.Close()
}
