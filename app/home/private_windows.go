package home

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/windows"

	"belljar/hypervisor/winhost"
)

// protectFolder gives a folder an ACL that all in it inherits, since a mode
// means nothing to Windows.
func protectFolder(path string) error { return protect(path, "OICI") }

// ProtectFile keeps a file that is already there from other users.
func ProtectFile(path string) error { return protect(path, "") }

// protect lets in only the user and Windows itself, which opens virtual disks
// and mapped folders.
func protect(path, inheritance string) error {
	user, err := winhost.User()
	if err != nil {
		return err
	}
	path = winhost.LongPath(path)
	current, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	// An owner can change the ACL back.
	owner, _, err := current.Owner()
	if err != nil || owner == nil || !owner.Equals(user) && !owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) && !owner.IsWellKnown(windows.WinLocalSystemSid) {
		return errors.Join(errors.New("it belongs to another user, or its drive keeps no owners"), err)
	}
	entries := fmt.Sprintf("(A;%[1]s;FA;;;SY)(A;%[1]s;FA;;;%[2]s)", inheritance, user)
	// A change to a folder goes through all that is in it, which is slow.
	if text := current.String(); strings.HasSuffix(text, "D:P"+entries) || strings.HasSuffix(text, "D:PAI"+entries) {
		return nil
	}
	wanted, err := windows.SecurityDescriptorFromString("D:P" + entries)
	if err != nil {
		return err
	}
	acl, _, err := wanted.DACL()
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, acl, nil)
}
