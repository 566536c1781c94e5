// Package home knows where the daemon keeps its state, and how it is written.
package home

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
)

// Home is the absolute path of the folder that holds all of one daemon's state.
type Home string

// Default is BELLJAR_HOME, or else a folder in the OS's per-user data folder.
func Default() (Home, error) { return At("") }

// Standard is the home of a user who names none.
func Standard() Home { return Home(filepath.Join(xdg.DataHome, "belljar")) }

// At is the home in dir, or the default one if dir is empty.
func At(dir string) (Home, error) {
	if dir == "" {
		dir = os.Getenv("BELLJAR_HOME")
	}
	if dir == "" {
		dir = Standard().Dir()
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("finding Belljar's home folder: %w", err)
	}
	return Home(dir), nil
}

// Create makes the home, for its user alone, if it is missing.
func (h Home) Create() error {
	if err := os.MkdirAll(h.Dir(), 0o700); err != nil {
		return fmt.Errorf("Belljar's home folder cannot be made: %w. Set BELLJAR_HOME to a folder that you can write", err)
	}
	if err := protectFolder(h.Dir()); err != nil {
		return fmt.Errorf("Belljar's home folder cannot be kept from other users: %w. Set BELLJAR_HOME to a folder of your own on an NTFS drive", err)
	}
	return nil
}

// Dir is the home itself.
func (h Home) Dir() string { return string(h) }

// Config is the settings file.
func (h Home) Config() string { return h.path("config.toml") }

// Endpoint is the file that tells clients where the daemon listens.
func (h Home) Endpoint() string { return h.path("endpoint.json") }

// Lock is the file that the daemon keeps locked for as long as it runs.
func (h Home) Lock() string { return h.path("daemon.lock") }

// OwnerToken is the file that holds the owner token.
func (h Home) OwnerToken() string { return h.path("owner.token") }

// AgentToken is the file that holds the first agent token.
func (h Home) AgentToken() string { return h.path("agent.token") }

// Tokens is the file that holds the hashes of the other agent tokens.
func (h Home) Tokens() string { return h.path("tokens.json") }

// Clients holds the token of each MCP client that `belljar connect` has registered.
func (h Home) Clients() string { return h.path("clients") }

// Secrets is the file that lists the secrets, and holds the values that no keychain does.
func (h Home) Secrets() string { return h.path("secrets.json") }

// AgentsStopped is there for as long as all agents are stopped.
func (h Home) AgentsStopped() string { return h.path("agents-stopped.json") }

// ModelKeys is like Secrets, for the keys of the built-in agent.
func (h Home) ModelKeys() string { return h.path("model-keys.json") }

// Remotes is the file that lists the attached machines.
func (h Home) Remotes() string { return h.path("remotes.json") }

// RemoteTokens is like Secrets, for their tokens.
func (h Home) RemoteTokens() string { return h.path("remote-tokens.json") }

// Certificate is the file with the key and certificate that other machines pin.
func (h Home) Certificate() string { return h.path("certificate.json") }

// Browsers holds the browser's data of each profile that remembers it.
func (h Home) Browsers() string { return h.path("browsers") }

// ViewerLinks is the file that holds the hashes of the viewer links' tickets.
func (h Home) ViewerLinks() string { return h.path("viewer-links.json") }

// Setup is the file that says what `belljar setup` has changed on this computer.
func (h Home) Setup() string { return h.path("setup.json") }

// Sandboxes holds one folder for each sandbox.
func (h Home) Sandboxes() string { return h.path("sandboxes") }

// Templates holds the saved desktops that sandboxes start from. It is a cache.
func (h Home) Templates() string { return h.path("templates") }

// Pools is the file that describes the pools.
func (h Home) Pools() string { return h.path("pools.json") }

// Checkpoints holds one folder for each checkpoint.
func (h Home) Checkpoints() string { return h.path("checkpoints") }

// History holds a folder for each sandbox, with what outlives it.
func (h Home) History() string { return h.path("history") }

// TimelineHeads holds the head of each timeline, apart from its entries.
func (h Home) TimelineHeads() string { return h.path("timeline-heads") }

// Log is the daemon's current log. Older ones lie beside it.
func (h Home) Log() string { return h.path("logs", "belljar.log") }

// Images is the image store, which BELLJAR_IMAGES may put outside the home.
func (h Home) Images() string {
	dir := os.Getenv("BELLJAR_IMAGES")
	if dir == "" {
		return h.path("images")
	}
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}

func (h Home) path(names ...string) string {
	return filepath.Join(h.Dir(), filepath.Join(names...))
}
