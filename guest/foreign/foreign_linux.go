package foreign

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// folders are those that the agent writes to.
var folders = []string{"/etc/belljar", "/etc/ssl/certs", "/etc/chromium/policies/managed", "/usr/local/share/ca-certificates", "/home", "/root"}

// identity replaces what the computer that built the image left of its own.
var identity = map[string]string{
	"/etc/hostname":    "belljar\n",
	"/etc/hosts":       "127.0.0.1 localhost belljar\n::1 localhost\n",
	"/etc/resolv.conf": "nameserver 127.0.0.1\n",
}

// bundles are where systems keep their authorities. The agent adds to the first.
var bundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// Adopt runs at each boot, before any program. It sets the account, and returns
// the image as commands are to see it.
func Adopt(img wire.Image) (wire.Image, error) {
	var errs []error
	for _, folder := range folders {
		errs = append(errs, os.MkdirAll(folder, 0o755))
	}
	for path, content := range identity {
		errs = append(errs, os.RemoveAll(path), os.WriteFile(path, []byte(content), 0o644))
	}
	own, err := chooseUser(img.User)
	if !own {
		delete(img.Env, "HOME") // It is root's.
		delete(img.Env, "USER")
	}
	if img.WorkingDir != "" {
		img.WorkingDir = filepath.Join("/", img.WorkingDir)
		errs = append(errs, makeWorkingDir(img.WorkingDir, own))
	}
	return img, errors.Join(append(errs, err, seedBundle())...)
}

func seedBundle() error {
	var bundle []byte
	for i, path := range bundles {
		var err error
		if bundle, err = os.ReadFile(path); err == nil && i == 0 {
			return nil
		} else if err == nil {
			break
		}
	}
	return errors.Join(os.RemoveAll(bundles[0]), os.WriteFile(bundles[0], bundle, 0o644))
}

// Nobody but root gets these folders, or one above them.
var systems = []string{
	"/etc/ssl/certs", "/etc/belljar", "/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/share",
	"/usr/local/bin", "/usr/local/sbin", "/usr/local/lib", "/var/lib", "/var/tmp", "/tmp", "/run", "/dev", "/proc", "/sys", account.Home,
}

// makeWorkingDir lets the user write where an image that was made for root expects to.
func makeWorkingDir(dir string, ownUser bool) error {
	_, missing := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	dir, err := filepath.EvalSymlinks(dir)
	above := strings.TrimSuffix(dir, "/") + "/"
	if err != nil || ownUser && missing == nil || slices.ContainsFunc(systems, func(system string) bool { return strings.HasPrefix(system+"/", above) }) {
		return err
	}
	if strings.HasPrefix(dir, "/root/") {
		err = os.Chmod("/root", 0o711)
	}
	return errors.Join(err, os.Chown(dir, account.UID, account.GID))
}
