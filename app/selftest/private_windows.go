package selftest

import (
	"fmt"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/app/home"
	"belljar/hypervisor/winhost"
)

// checkPrivate writes a file in the home as a token is written, and reads its ACL back.
func checkPrivate(dir string) (descriptor string, err error) {
	path := filepath.Join(dir, "token")
	if err := home.WriteFile(path, nil); err != nil {
		return "", err
	}
	user, err := winhost.User()
	if err != nil {
		return "", err
	}
	security, err := windows.GetNamedSecurityInfo(winhost.LongPath(path), windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return "", err
	}
	acl, _, err := security.DACL()
	if err != nil || acl == nil {
		return "", fmt.Errorf("it has no ACL: %s", security)
	}
	for i := range uint32(acl.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(acl, i, &entry); err != nil {
			return "", err
		}
		if sid := (*windows.SID)(unsafe.Pointer(&entry.SidStart)); !sid.Equals(user) && !sid.IsWellKnown(windows.WinLocalSystemSid) {
			return "", fmt.Errorf("its ACL names others: %s", security)
		}
	}
	return security.String(), nil
}
