package wire

// Where the host puts the agent in a macOS guest. Its program is installed
// beside Belljar's as MacAgentFile.
const (
	MacAgentFile = "belljar-guest-darwin-arm64"
	MacBundleID  = "app.belljar.agent"
	MacAppName   = "Belljar Agent"
	MacApp       = "/Applications/" + MacAppName + ".app"
	MacProgram   = MacApp + "/Contents/MacOS/belljar-guest"
)

// The agent's two roles. Each is the program's one argument, and its launchd
// label is MacBundleID, a dot and the role. The daemon is root's, and serves
// SocketPort, where each stream starts with a line that is a Boot. The desktop
// role is started in every graphical session, and acts only in MacUser's.
const (
	MacRoleDaemon  = "daemon"
	MacRoleDesktop = "desktop"
)

// The accounts of a macOS guest. The user's ID is clear of those that a pulled
// image has, which start at 501.
const (
	MacUser  = "user"
	MacUID   = 600
	MacGID   = 20
	MacHome  = "/Users/" + MacUser
	MacAdmin = "belljar"
)

// The calls that set up a macOS base image. The daemon answers them whether or
// not there is a desktop, as it does OpConfigure and OpShutdown.
const (
	// OpMacProvision makes MacUser, a standard user who is logged in at each later
	// boot, and MacAdmin. It disables every other person's account.
	OpMacProvision Op = "mac-provision" // MacProvision → nothing
	OpMacStatus    Op = "mac-status"    // nothing → MacStatus
	// OpMacAsk has macOS list the agent in its privacy settings, and prompt.
	OpMacAsk Op = "mac-ask" // nothing → nothing
)

// MacProvision holds what the host chooses about the accounts.
type MacProvision struct {
	AdminPassword string `json:"admin_password"`
}

// MacStatus says how far a macOS guest is from being usable.
type MacStatus struct {
	// OSVersion is such as "15.1".
	OSVersion string `json:"os_version"`
	// Desktop says that the desktop role runs in MacUser's session.
	Desktop bool `json:"desktop"`
	// Screen and Input are its permissions as they are now, not as they were
	// when it started.
	Screen bool `json:"screen"`
	Input  bool `json:"input"`
	// FilesRefused says that the agent lacks Full Disk Access, without which macOS
	// keeps it and its commands out of the user's Downloads, Documents and Desktop.
	FilesRefused bool `json:"files_refused,omitempty"`
	// GateRefusal is what the keychain said, if it would not trust the gate's CA.
	GateRefusal string `json:"gate_refusal,omitempty"`
}
