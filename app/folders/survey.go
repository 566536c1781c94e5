package folders

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// survey is what a host's folder has for a guest.
type survey struct {
	host   *hostFolder
	config *settings.Config
	// found has each folder before what is in it.
	found  []found
	bytes  int64
	report client.SharedFolder
	// leftOut is all that is hidden or skipped, listed or not.
	leftOut map[string]bool
}

type found struct {
	path string
	info fs.FileInfo
}

// survey lists a folder. The caller closes its host.
func (o Options) survey(ctx context.Context, folder client.Folder) (*survey, error) {
	name := nameOf(folder)
	failed := func(err error) error {
		return fault.New(fault.Invalid, "The folder %q cannot be read: %s.", name, cause(err)).WithHint("Check that it is still there.").WithCause(err)
	}
	host, err := o.openHost(folder)
	if err != nil {
		return nil, failed(err)
	}
	s := &survey{host: host, config: o.Settings.Latest(), leftOut: map[string]bool{}, report: client.SharedFolder{
		Folder: folder, Name: name, GuestPath: "~/" + wire.SharedDir + "/" + name, Hidden: []string{}, Skipped: []client.Skipped{},
	}}
	entries, err := fs.ReadDir(host.root.FS(), ".")
	if err != nil {
		err = failed(err)
	} else {
		err = s.walk(ctx, "", entries)
	}
	if err != nil {
		host.close()
	}
	return s, err
}

func (s *survey) walk(ctx context.Context, dir string, entries []fs.DirEntry) error {
	for _, entry := range entries {
		p := path.Join(dir, entry.Name())
		info, err := entry.Info()
		var children []fs.DirEntry
		if err == nil && !s.wanted(p, info) {
			continue
		}
		if err == nil && info.IsDir() {
			children, err = fs.ReadDir(s.host.root.FS(), p)
		}
		if err != nil {
			s.skip(p, "It cannot be read: "+cause(err)+".")
			continue
		}
		if err := s.add(ctx, found{p, info}); err != nil {
			return err
		}
		if err := s.walk(ctx, p, children); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) wanted(p string, info fs.FileInfo) bool {
	switch {
	case s.host.hider.Hides(p, info.IsDir()) || os.SameFile(info, s.host.own):
		s.hide(p)
	case !utf8.ValidString(p):
		s.skip(p, "Its name is not valid text.")
	case len(p) > wire.MaxEntryPath || len(info.Name()) > 255:
		s.skip(p, "Its name is too long for the sandbox.")
	case info.Mode().Type() == fs.ModeSymlink:
		target, _ := s.host.root.Readlink(p)
		if _, err := s.host.checkLink(p, filepath.ToSlash(target)); err != nil {
			s.skip(p, err.Error())
		}
	}
	return !s.leftOut[p]
}

func (s *survey) add(ctx context.Context, f found) error {
	if s.found = append(s.found, f); !f.info.IsDir() {
		s.bytes += f.info.Size()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := settings.FolderFiles.Check(s.config, "The number of files in "+s.report.Name, len(s.found)); err != nil {
		return err
	}
	return settings.FolderMB.Check(s.config, "The size in MiB of "+s.report.Name, int((s.bytes+1<<20-1)>>20))
}

func (s *survey) hide(p string) {
	if s.leftOut[p] = true; s.mayList(len(s.report.Hidden)) {
		s.report.Hidden = append(s.report.Hidden, p)
	}
}

func (s *survey) skip(p, reason string) {
	if s.leftOut[p] = true; s.mayList(len(s.report.Skipped)) {
		s.report.Skipped = append(s.report.Skipped, client.Skipped{Path: p, Reason: reason})
	}
}

func (s *survey) mayList(listed int) bool {
	full := listed >= settings.SkippedListed.In(s.config)
	s.report.Truncated = s.report.Truncated || full
	return !full
}
