package winhost

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	netapi     = windows.NewLazySystemDLL("netapi32.dll")
	getMembers = netapi.NewProc("NetLocalGroupGetMembers")
	addMembers = netapi.NewProc("NetLocalGroupAddMembers")
	delMembers = netapi.NewProc("NetLocalGroupDelMembers")
)

// User is the SID of this process's user.
func User() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

// Elevated reports whether this process has an administrator's rights, or
// cannot be shown to lack them.
func Elevated() bool {
	member, err := actsAs(windows.WinBuiltinAdministratorsSid)
	return member || err != nil
}

func actsAs(group windows.WELL_KNOWN_SID_TYPE) (bool, error) {
	sid, err := windows.CreateWellKnownSid(group)
	if err != nil {
		return false, err
	}
	return windows.Token(0).IsMember(sid)
}

// groupName looks Hyper-V Administrators up by its SID, as the name is translated.
func groupName() (*uint16, error) {
	sid, err := windows.CreateWellKnownSid(windows.WinBuiltinHyperVAdminsSid)
	if err != nil {
		return nil, err
	}
	name, _, _, err := sid.LookupAccount("")
	if err != nil {
		return nil, err
	}
	return windows.UTF16PtrFromString(name)
}

func membership() Membership {
	if member, _ := actsAs(windows.WinBuiltinHyperVAdminsSid); member {
		return Member
	}
	group, err := groupName()
	switch {
	case err != nil:
		return NoGroup
	case listsUser(group):
		return Added
	}
	return NotMember
}

func listsUser(group *uint16) bool {
	const anyLength = 0xFFFFFFFF
	user, err := User()
	if err != nil {
		return false
	}
	var members **windows.SID // At level 0, an entry is a pointer to a SID.
	var read, total uint32
	status, _, _ := getMembers.Call(0, uintptr(unsafe.Pointer(group)), 0, uintptr(unsafe.Pointer(&members)),
		anyLength, uintptr(unsafe.Pointer(&read)), uintptr(unsafe.Pointer(&total)), 0)
	if uint32(status) != 0 || members == nil {
		return false
	}
	defer func() { _ = windows.NetApiBufferFree((*byte)(unsafe.Pointer(members))) }()
	return slices.ContainsFunc(unsafe.Slice(members, read), user.Equals)
}

// SetMember puts a user in Hyper-V Administrators or takes them out, unless
// that is so already. It needs elevation.
func SetMember(user *windows.SID, member bool) error {
	group, err := groupName()
	if err != nil {
		return err
	}
	change, already := addMembers, windows.ERROR_MEMBER_IN_ALIAS
	if !member {
		change, already = delMembers, windows.ERROR_MEMBER_NOT_IN_ALIAS
	}
	status, _, _ := change.Call(0, uintptr(unsafe.Pointer(group)), 0, uintptr(unsafe.Pointer(&user)), 1)
	if err := windows.Errno(uint32(status)); err != 0 && !errors.Is(err, already) {
		return err
	}
	return nil
}
