package foreign

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"belljar/guest/account"
)

// chooseUser makes the image's user the account, unless that is root or nobody
// known. It reports whether it did.
func chooseUser(spec string) (own bool, err error) {
	name, group, _ := strings.Cut(spec, ":")
	if named, err := user.Lookup(name); err == nil {
		name = named.Uid
	}
	if uid, ok := number(name); ok && uid != 0 {
		account.UID, account.GID, own = uid, uid, true
	}
	listed, unlisted := user.LookupId(strconv.Itoa(account.UID))
	if unlisted == nil {
		account.Name = listed.Username
		if gid, ok := number(listed.Gid); ok && (own || gid != 0) {
			account.GID = gid
		}
	}
	if named, err := user.LookupGroup(group); err == nil {
		group = named.Gid
	}
	if gid, ok := number(group); ok && own {
		account.GID = gid
	}
	if unlisted != nil {
		err = list()
	} else if info, statErr := os.Stat(listed.HomeDir); own && statErr == nil && info.IsDir() && strings.HasPrefix(listed.HomeDir, "/home/") {
		_ = os.Symlink(listed.HomeDir, account.Home) // It is there from the second boot on.
	}
	return own, errors.Join(err, os.MkdirAll(account.Home, 0o755), os.Chown(account.RuntimeDir, account.UID, account.GID))
}

// number refuses the highest ID, which to the kernel means "leave it as it is".
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}

// list adds the account to the system's files, for programs that look themselves up.
func list() (err error) {
	if _, taken := user.Lookup(account.Name); taken == nil {
		account.Name += strconv.Itoa(account.UID)
	}
	if _, unlisted := user.LookupGroupId(strconv.Itoa(account.GID)); unlisted != nil {
		err = addLine("/etc/group", fmt.Sprintf("%s:x:%d:", account.Name, account.GID))
	}
	return errors.Join(err, addLine("/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh", account.Name, account.UID, account.GID, account.Home)))
}

func addLine(path, line string) error {
	old, _ := os.ReadFile(path) // The image need not have it.
	return os.WriteFile(path, []byte(strings.TrimLeft(strings.TrimRight(string(old), "\n")+"\n"+line+"\n", "\n")), 0o644)
}
