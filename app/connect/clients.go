package connect

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/fault"
)

// Machine is where the clients keep their settings.
type Machine struct {
	// OS is as runtime.GOOS.
	OS string
	// UserHome is the user's own folder.
	UserHome string
	Getenv   func(string) string
}

// mcpClient is a program that Belljar can be registered with.
type mcpClient struct {
	name, title string
	files       func(Machine) []string
	format      format
	// servers is the key under which it lists its MCP servers.
	servers string
	// typed says that an entry names its transport.
	typed bool
}

var clients = []mcpClient{
	{name: "claude-desktop", title: "Claude Desktop", format: jsonFormat{}, servers: "mcpServers", files: Machine.claudeDesktop},
	{name: "claude-code", title: "Claude Code", format: jsonFormat{}, servers: "mcpServers", typed: true, files: func(m Machine) []string {
		return file(m.dir("CLAUDE_CONFIG_DIR"), ".claude.json")
	}},
	{name: "cursor", title: "Cursor", format: jsonFormat{}, servers: "mcpServers", files: func(m Machine) []string {
		return file(m.UserHome, ".cursor", "mcp.json")
	}},
	{name: "vscode", title: "VS Code", format: jsonFormat{}, servers: "servers", typed: true, files: func(m Machine) []string {
		return file(m.appSettings(), "Code", "User", "mcp.json")
	}},
	{name: "codex", title: "Codex", format: tomlFormat{}, servers: "mcp_servers", files: func(m Machine) []string {
		return file(m.dir("CODEX_HOME", ".codex"), "config.toml")
	}},
	{name: "gemini", title: "Gemini CLI", format: jsonFormat{}, servers: "mcpServers", files: func(m Machine) []string {
		return file(m.dir("GEMINI_CLI_HOME"), ".gemini", "settings.json")
	}},
}

// Names lists the clients.
func Names() (names []string) {
	for _, c := range clients {
		names = append(names, c.name)
	}
	return names
}

// find takes a name or a title, as a person types it.
func find(typed string) (mcpClient, error) {
	letters := func(s string) string {
		return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(strings.TrimSpace(s)))
	}
	i := slices.IndexFunc(clients, func(c mcpClient) bool { return letters(typed) == letters(c.name) || letters(typed) == letters(c.title) })
	if i < 0 {
		return mcpClient{}, fault.New(fault.Invalid, "Belljar knows no client named %.80q.", typed).
			WithHint("Use %s. Any other can run `belljar mcp`.", strings.Join(Names(), ", "))
	}
	return clients[i], nil
}

func file(parts ...string) []string { return []string{filepath.Join(parts...)} }

// dir is the folder that a variable names, or else one in the user's home.
func (m Machine) dir(variable string, otherwise ...string) string {
	return cmp.Or(m.Getenv(variable), filepath.Join(m.UserHome, filepath.Join(otherwise...)))
}

// appSettings is where Electron apps keep theirs.
func (m Machine) appSettings() string {
	switch m.OS {
	case "darwin":
		return filepath.Join(m.UserHome, "Library", "Application Support")
	case "windows":
		return m.dir("APPDATA", "AppData", "Roaming")
	}
	return m.dir("XDG_CONFIG_HOME", ".config")
}

// claudeDesktop knows that the app's MSIX package reads a copy of its own.
func (m Machine) claudeDesktop() []string {
	const name = "claude_desktop_config.json"
	plain := filepath.Join(m.appSettings(), "Claude")
	msix := filepath.Join(m.dir("LOCALAPPDATA", "AppData", "Local"), "Packages", "Claude_pzs8sxrjxfjjc")
	if m.OS != "windows" || !exists(msix) {
		return file(plain, name)
	}
	files := file(msix, "LocalCache", "Roaming", "Claude", name)
	if exists(plain) {
		files = append(files, filepath.Join(plain, name))
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
