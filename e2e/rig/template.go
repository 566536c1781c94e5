package rig

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"belljar/app/client"
	"belljar/app/home"
)

// seedDir is beside the programs under test. It holds a home for one build of them.
const seedDir = "test-template"

// seed is a home with the template of a default sandbox, and the authority that it trusts.
func seed() (string, error) {
	bin, err := programs()
	if err != nil {
		return "", err
	}
	daemon, daemonErr := os.ReadFile(filepath.Join(bin, "belljar"))
	agent, agentErr := os.ReadFile(filepath.Join(bin, AgentName))
	lock := flock.New(filepath.Join(bin, seedDir+".lock"))
	if err := cmp.Or(daemonErr, agentErr, lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close()
	all := filepath.Join(bin, seedDir)
	dir := filepath.Join(all, fmt.Sprintf("%.8x", sha256.Sum256(append(daemon, agent...))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	making := filepath.Join(all, "making")
	if err := cmp.Or(os.RemoveAll(all), os.MkdirAll(making, 0o700), makeTemplate(making)); err != nil {
		return "", fmt.Errorf("making the tests' template: %w", err)
	}
	return dir, os.Rename(making, dir)
}

func makeTemplate(dir string) error {
	r, err := Launch(Options{Home: dir, Templates: true})
	if err != nil {
		return err
	}
	sandbox, err := r.Boot(client.CreateRequest{})
	if err == nil {
		err = cmp.Or(r.Owner.Delete(context.Background(), sandbox.ID), r.AwaitTemplates(1))
	}
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, r.Log())
	}
	return errors.Join(err, r.Close())
}

// AwaitTemplates returns once n templates are ready, and no other is being made.
func (r *Rig) AwaitTemplates(n int) error {
	ctx, cancel := context.WithTimeout(context.Background(), BootTimeout)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		list, err := r.Owner.Templates(ctx)
		if err != nil || len(list.Templates) == n && (n == 0 || list.Templates[0].Ready) {
			return err
		}
	}
}

// warmHome gives a home, which it makes if dir is empty, hard links to the seed's template.
func warmHome(dir string) (string, error) {
	from, err := seed()
	if err == nil && dir == "" {
		dir, err = os.MkdirTemp(filepath.Dir(filepath.Dir(from)), "test-home-") // Links stay on one volume.
	}
	if err != nil {
		return dir, err
	}
	link := func(path string, entry fs.DirEntry, err error) error {
		name, relErr := filepath.Rel(from, path)
		if err = cmp.Or(err, relErr); err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(dir, name), 0o700)
		}
		return os.Link(path, filepath.Join(dir, name))
	}
	return dir, cmp.Or(filepath.WalkDir(home.Home(from).Templates(), link), filepath.WalkDir(filepath.Join(from, "authority.json"), link))
}
