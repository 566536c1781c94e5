// Package winhost says what keeps a Windows computer from running virtual
// machines. Only the reading of the facts needs Windows.
package winhost

import (
	"fmt"
	"slices"
	"strings"
)

// Feature is an optional feature of Windows, by the name that DISM knows.
type Feature string

// The features that the back ends need.
const (
	VMPlatform         Feature = "VirtualMachinePlatform"
	HypervisorPlatform Feature = "HypervisorPlatform"
	Sandbox            Feature = "Containers-DisposableClientVM"
)

var titles = map[Feature]string{
	VMPlatform:         "Virtual Machine Platform",
	HypervisorPlatform: "Windows Hypervisor Platform",
	Sandbox:            "Windows Sandbox",
}

// Title is the feature's name in Windows's settings, or "" for an unknown one.
func (f Feature) Title() string { return titles[f] }

// OldestBuild is Windows 10 version 2004.
const OldestBuild = 19041

// AgentService is the Hyper-V socket on which a guest's agent listens. Its
// first field is AgentPort, the port as a Linux guest knows it.
const (
	AgentPort    = 770
	AgentService = "00000302-facb-11e6-bd58-64006a7986d3"
)

// Membership is how far the user is in the group Hyper-V Administrators.
type Membership string

// The kinds of membership.
const (
	NoGroup   Membership = "no such group"
	NotMember Membership = "not a member"
	// Added counts only from the next sign-in.
	Added  Membership = "added"
	Member Membership = "member"
)

// Facts describe a computer and its user. They hold nothing private.
type Facts struct {
	Build int `json:"build"`
	// Edition is the registry's EditionID, such as Professional, or Core for Home.
	Edition string `json:"edition"`
	// Firmware says that virtualization is turned on there. A running hypervisor hides it.
	Firmware   bool      `json:"firmware"`
	Hypervisor bool      `json:"hypervisor"`
	Features   []Feature `json:"features"`
	// FeaturesUnknown says that Windows did not tell, so any feature may be on.
	FeaturesUnknown bool       `json:"features_unknown,omitempty"`
	RebootPending   bool       `json:"reboot_pending"`
	Group           Membership `json:"group"`
	Elevated        bool       `json:"elevated"`
}

// Home reports whether this is an edition of Windows Home.
func (f Facts) Home() bool { return strings.HasPrefix(f.Edition, "Core") }

// Has reports whether a feature is turned on.
func (f Facts) Has(feature Feature) bool { return slices.Contains(f.Features, feature) }

// Kind is a reason why a feature cannot be used.
type Kind string

// The kinds of Obstacle, in the order in which they must be mended.
const (
	TooOld         Kind = "too_old"
	WrongEdition   Kind = "edition"
	FirmwareOff    Kind = "firmware"
	RestartPending Kind = "restart"
	FeatureOff     Kind = "feature"
	HypervisorOff  Kind = "hypervisor"
	NotInGroup     Kind = "group"
	SignInPending  Kind = "sign_in"
	FeatureUnknown Kind = "feature_unknown"
)

// Obstacle is what stands in the way, and its remedy.
type Obstacle struct {
	Kind         Kind
	Detail, Hint string
}

// UseQEMU is the remedy wherever Hyper-V is out of reach.
const UseQEMU = "Run `belljar setup --runtime qemu`, which installs QEMU and needs no group."

const avoidGroup = " To do without the group, run `belljar setup --runtime qemu`."

// WithoutQEMU rewrites a hint for a Windows guest, which QEMU does not run.
func WithoutQEMU(hint string) string {
	return strings.NewReplacer(" Or: "+UseQEMU, "", avoidGroup, "",
		UseQEMU, "Only Hyper-V runs a Windows disk. Use a computer that allows it, such as one with Windows Pro, or use the linux image.").Replace(hint)
}

var setupCommands = map[Feature]string{
	VMPlatform:         "belljar setup",
	HypervisorPlatform: "belljar setup --runtime qemu",
	Sandbox:            "belljar setup --runtime wsb",
}

// Diagnose returns the first obstacle to a feature that did not work when it
// was tried, or nil if the facts show none.
func (f Facts) Diagnose(feature Feature) *Obstacle {
	run := "Run `" + setupCommands[feature] + "`"
	needsGroup := feature == VMPlatform && !f.Elevated
	off := !f.Has(feature) && !f.FeaturesUnknown
	switch {
	case f.Build < OldestBuild:
		return &Obstacle{TooOld, fmt.Sprintf("This Windows (build %d) is too old.", f.Build), "Update to Windows 10 version 2004 or later."}
	case feature == Sandbox && f.Home():
		return &Obstacle{WrongEdition, "Windows Home does not include Windows Sandbox.", "Use the linux image, or upgrade to Windows Pro."}
	case needsGroup && f.Group == NoGroup:
		return &Obstacle{WrongEdition, "This edition of Windows has no group Hyper-V Administrators, so only an administrator can use Hyper-V.", UseQEMU}
	case !f.Hypervisor && !f.Firmware:
		return &Obstacle{FirmwareOff, "Virtualization is turned off in this computer's firmware.",
			"Turn on Intel VT-x or AMD SVM in its UEFI settings or, in a virtual machine, nested virtualization."}
	case f.RebootPending && (off || !f.Hypervisor):
		return &Obstacle{RestartPending, "Windows must restart to finish changing its features or installing updates.", "Restart, then run `belljar doctor`."}
	case off:
		return &Obstacle{FeatureOff, "The Windows feature " + feature.Title() + " is turned off.", run + "."}
	case !f.Hypervisor && !f.FeaturesUnknown:
		return &Obstacle{HypervisorOff, "Windows's hypervisor is not running.",
			"Restart. If that does not help, run `bcdedit /set hypervisorlaunchtype auto` as an administrator, and restart again."}
	case needsGroup && f.Group == NotMember:
		return &Obstacle{NotInGroup, "You are not in the group Hyper-V Administrators.", run + "." + avoidGroup}
	case needsGroup && f.Group == Added:
		return &Obstacle{SignInPending, "You are in the group Hyper-V Administrators, but that counts only from your next sign-in.", "Sign out and in."}
	case f.RebootPending:
		return &Obstacle{RestartPending, "Windows is waiting for a restart, which may be why.", "Restart, then run `belljar doctor`."}
	case f.FeaturesUnknown:
		return &Obstacle{FeatureUnknown, "Windows does not say whether its feature " + feature.Title() + " is turned on.", run + ", which turns it on if it is off."}
	}
	return nil
}
