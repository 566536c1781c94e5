package wire

// OpProtectWait is served by the guest: nothing → some of Protected, once the
// user's programs have been refused a change of them.
const OpProtectWait Op = "protect_wait"

// Protected is ProtectedHome, each after "~/", and ProtectedSystem. Last is the
// folder that holds some of the first, and cannot be moved.
func Protected() (names []string) {
	for _, name := range ProtectedHome {
		names = append(names, "~/"+name)
	}
	return append(append(names, ProtectedSystem...), "~/.config")
}

// ProtectedHome lists what runs by itself, or tells an agent what to run, in the
// home of a Linux guest's user, who cannot change it. Folders end in a slash.
var ProtectedHome = []string{
	".bash_aliases", ".bash_completion", ".bash_login", ".bash_logout", ".bash_profile", ".bashrc", ".inputrc", ".profile",
	".zlogin", ".zprofile", ".zshenv", ".zshrc", ".config/fish/",
	".pam_environment", ".xinitrc", ".xprofile", ".xsession", ".xsessionrc",
	".config/autostart/", ".config/environment.d/", ".config/openbox/", ".config/systemd/", ".config/tint2/",
	".claude.json", ".mcp.json", ".claude/", ".codeium/", ".codex/", ".continue/", ".copilot/", ".cursor/", ".gemini/", ".vscode/",
	".config/Claude/", ".config/Code/", ".config/mcp/", ".config/opencode/", ".config/zed/",
}

// ProtectedSystem is the same for the rest of the guest, all of which is root's.
var ProtectedSystem = []string{
	"/etc/bash.bashrc", "/etc/profile", "/etc/profile.d/", "/etc/xdg/autostart/", "/etc/belljar/", "/etc/chromium/",
}
