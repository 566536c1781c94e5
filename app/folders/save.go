package folders

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/filenames"
	"belljar/app/gitrepo"
)

// Save writes downloads or changed files into a folder of the owner's choice,
// under names that are safe and free.
func (h *Holding) Save(req client.SaveRequest) (client.SaveResult, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	rev, err := h.revision(req.Revision)
	if err != nil {
		return client.SaveResult{}, err
	}
	picked, err := rev.pick(req.Paths, func(e *entry) bool { return e.Area == downloadsName })
	if err != nil {
		return client.SaveResult{}, err
	}
	host, err := h.openDestination(req.To)
	if err != nil {
		return client.SaveResult{}, err
	}
	defer host.close()
	o, saved := newOutcome(), map[string]string{}
	for _, e := range picked {
		name, err := h.saveOne(host, e, req.Paths != nil)
		if err != nil {
			o.skip(e.Path, err.Error())
			continue
		}
		if saved[e.Path] = host.full(name); e.Area == downloadsName || e.Refused {
			h.dismiss(e)
		}
		h.note(client.TimelineEvent{Kind: client.KindFile, Actor: actorOwner, Path: e.Path, Bytes: e.Size, Summary: "Saved " + e.Path + " on this computer"})
	}
	return client.SaveResult{Saved: saved, Skipped: o.Skipped, Reasons: o.Reasons}, h.save()
}

func (o Options) openDestination(typed string) (*hostFolder, error) {
	to, err := hostPath(typed)
	if err != nil {
		return nil, err
	}
	if o.inHome(to) {
		return nil, fault.New(fault.Invalid, "Nothing is saved in Belljar's own folder.").WithHint("Pick another.")
	}
	var host *hostFolder
	if err = os.MkdirAll(to, 0o777); err == nil {
		host, err = o.openHost(client.Folder{Path: to})
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s cannot be used as a folder: %s.", to, cause(err)).WithHint("Pick another.").WithCause(err)
	}
	return host, nil
}

func (h *Holding) saveOne(host *hostFolder, e *entry, named bool) (string, error) {
	// A download keeps its folders. A change is one file, taken out of its place.
	parts := strings.Split(e.Rel, "/")
	if e.Area != downloadsName {
		parts = parts[len(parts)-1:]
	}
	for i := range parts {
		parts[i] = filenames.Repair(parts[i])
	}
	switch what := filenames.Protected(path.Join(parts...)); {
	case e.After.Missing != "" || !named && !e.Selected():
		return "", errors.New(e.Reason)
	case e.After.Kind != kindFile || e.Branch != "":
		return "", errors.New("It is not a file.")
	case !named && what != "":
		return "", errors.New("It is " + what + ".")
	}
	content := item{Kind: kindFile, Hash: e.After.Hash}
	dir, err := host.freshFolders(parts[:len(parts)-1])
	if err == nil {
		var name string
		if name, err = host.claim(dir, parts[len(parts)-1], func(name string) error { return h.blobs.create(host.root, name, content) }); err == nil {
			return name, nil
		}
	}
	return "", errors.New("It cannot be saved: " + cause(err) + ".")
}

// freshFolders makes folders of the given names, or uses those that this task
// has made. It enters none that was there before: a guest cannot know what is in
// the place that the owner picks, and must not add to it.
func (d *hostFolder) freshFolders(names []string) (dir string, err error) {
	for _, name := range names {
		wanted := path.Join(dir, name)
		if d.made[wanted] == "" {
			if d.made[wanted], err = d.claim(dir, name, func(name string) error { return d.root.Mkdir(name, 0o777) }); err != nil {
				return "", err
			}
		}
		dir = d.made[wanted]
	}
	return dir, nil
}

// claim creates the first of name, "name (2)" and so on that is free in dir.
func (d *hostFolder) claim(dir, name string, create func(name string) error) (string, error) {
	for n := 1; ; n++ {
		try := filenames.Numbered(name, n)
		if len(d.listing(dir)[filenames.Key(try)]) > 0 {
			continue
		}
		p := path.Join(dir, try)
		if err := create(p); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		d.wrote(p, true)
		return p, nil
	}
}

// Discard takes changes off the list, until the guest changes those files again.
func (h *Holding) Discard(req client.ApplyRequest) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	rev, err := h.revision(req.Revision)
	if err != nil {
		return err
	}
	picked, err := rev.pick(req.Paths, func(*entry) bool { return true })
	if err != nil || len(picked) == 0 {
		return err
	}
	for _, e := range picked {
		h.dismiss(e)
	}
	h.note(client.TimelineEvent{Kind: client.KindFile, Actor: actorOwner, Summary: "Discarded " + count(len(picked), "change")})
	return h.save()
}

func (h *Holding) dismiss(e *entry) {
	if a := h.area(e.Area); e.Branch != "" {
		a.Repos[gitrepo.Owner(e.Rel)].Reviewed[e.Commit] = true
	} else if f := a.Entries[e.Rel]; f != nil {
		f.Dismissed = &e.After
	}
}
