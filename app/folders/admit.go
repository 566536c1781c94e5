package folders

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/filenames"
	"belljar/app/settings"
)

// nameOf is what a folder is called in the guest.
func nameOf(folder client.Folder) string { return filepath.Base(folder.Path) }

// hostPath takes a folder's path as people type or paste it.
func hostPath(typed string) (string, error) {
	p := typed
	if _, err := os.Stat(p); err != nil {
		p = strings.Trim(strings.TrimSpace(p), `"'`)
	}
	if u, err := url.Parse(p); err == nil && u.Scheme == "file" && u.Host == "" {
		if p = u.Path; filepath.VolumeName(strings.TrimPrefix(p, "/")) != "" {
			p = p[1:]
		}
	}
	if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(p)+"/", "~/") {
		p = user + p[1:]
	}
	if !filepath.IsAbs(p) {
		return "", fault.New(fault.Invalid, "%.300q is not an absolute path.", typed).WithHint("Give the folder's whole path on this computer.")
	}
	return filepath.Clean(p), nil
}

// Admit returns the folders tidied, or why they cannot be shared together.
func (o Options) Admit(folders []client.Folder) ([]client.Folder, error) {
	if err := settings.Folders.Check(o.Settings.Latest(), "The number of folders", len(folders)); err != nil {
		return nil, err
	}
	var admitted []client.Folder
	for _, folder := range folders {
		folder, err := o.admit(folder, admitted)
		if err != nil {
			return nil, err
		}
		admitted = append(admitted, folder)
	}
	return admitted, nil
}

func (o Options) admit(folder client.Folder, others []client.Folder) (_ client.Folder, err error) {
	if folder.Path, err = hostPath(folder.Path); err != nil {
		return folder, err
	}
	if err := settings.HidePatterns.Check(o.Settings.Latest(), "The number of patterns", len(folder.Hide)); err != nil {
		return folder, err
	}
	if _, err := filenames.NewHider(folder.Hide); err != nil {
		return folder, fault.New(fault.Invalid, "%v", err).WithHint("Write each of hide as a line of .gitignore, such as *.log or private/.")
	}
	name := nameOf(folder)
	if _, err := os.ReadDir(folder.Path); err != nil {
		return folder, fault.New(fault.Invalid, "The folder %q cannot be read: %s.", name, cause(err)).
			WithHint("Give the path of a folder that exists on this computer.").WithCause(err)
	}
	resolved, _ := filepath.EvalSymlinks(folder.Path)
	switch keys := cmp.Or(filenames.KeyFolder(filepath.ToSlash(folder.Path)), filenames.KeyFolder(filepath.ToSlash(resolved))); {
	case keys != "":
		return folder, fault.New(fault.Invalid, "The folder %q cannot be shared, as %s holds keys and passwords.", name, keys).
			WithHint("Copy the files that the sandbox may see to another folder, or give it a secret with `belljar secret set`.")
	case filepath.Dir(folder.Path) == folder.Path || name == "~" || len(name) > 255 || !utf8.ValidString(name):
		return folder, fault.New(fault.Invalid, "%q cannot be the name of a shared folder.", name).WithHint("Share a folder inside it.")
	case o.inHome(folder.Path):
		return folder, fault.New(fault.Invalid, "The folder %q is Belljar's own, and holds its keys.", name)
	case slices.ContainsFunc(others, func(f client.Folder) bool { return filenames.Key(nameOf(f)) == filenames.Key(name) }):
		return folder, fault.New(fault.Exists, "A folder named %q is shared already.", name).
			WithHint("`belljar share --refresh` copies later edits in. To share another of that name, make a link to it with a name of its own.")
	}
	return folder, nil
}

// inHome reports whether dir is Belljar's home or lies in it, however it is spelled.
func (o Options) inHome(dir string) bool {
	own, err := os.Stat(o.Home.Dir())
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for last := ""; err == nil && dir != last; last, dir = dir, filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, own) {
			return true
		}
	}
	return false
}

// cause is an OS error's words without its paths.
func cause(err error) string {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return cause(e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return cause(e.Err)
	}
	return err.Error()
}
