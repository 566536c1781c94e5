// Package protect keeps the desktop user from changing what runs by itself.
package protect

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// holders are the folders that hold protected names. They are root's and
// sticky, so the user can add to them but cannot rename root's entries away.
var holders = []string{".", ".config"}

// content is what a file holds that must exist, and cannot be empty. Bash reads
// .profile only if there is no .bash_profile.
var content = map[string]string{
	".bash_profile": ". ~/.profile\n",
	".claude.json":  "{}\n",
	".inputrc":      "$include /etc/inputrc\n",
	".mcp.json":     "{}\n",
}

// Home makes every protected name in the user's home exist and belong to root.
// It runs at each boot, before any program of the user's.
func Home() error {
	home, err := os.OpenRoot(account.Home)
	if err != nil {
		return err
	}
	defer home.Close()
	var errs []error
	for _, name := range holders {
		errs = append(errs, home.MkdirAll(name, 0o755), home.Lchown(name, 0, account.GID), home.Chmod(name, 0o775|fs.ModeSticky))
	}
	for _, name := range wire.ProtectedHome {
		errs = append(errs, claim(home, name))
	}
	return errors.Join(append(errs, setGitDefaults("/etc/gitconfig"))...)
}

func claim(home *os.Root, entry string) error {
	name, folder := strings.CutSuffix(entry, "/")
	info, err := home.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && folder:
		return home.Mkdir(name, 0o755)
	case errors.Is(err, fs.ErrNotExist):
		return home.WriteFile(name, []byte(content[name]), 0o644)
	case err != nil:
		return err
	}
	if owner, _ := info.Sys().(*syscall.Stat_t); owner.Uid == 0 {
		return nil
	}
	if folder || !info.Mode().IsRegular() {
		// The user made it before its name was protected. It is kept, out of the way.
		if err := home.Rename(name, name+".unprotected"); err != nil {
			return err
		}
		return claim(home, entry)
	}
	return errors.Join(home.Lchown(name, 0, 0), home.Chmod(name, 0o644))
}
