package client

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
)

// homeDir is the folder that holds a daemon's state.
type homeDir string

// Names in the home.
const (
	endpointFile   = "endpoint.json"
	ownerTokenFile = "owner.token"
	agentTokenFile = "agent.token"
	daemonLockFile = "daemon.lock" // held by the daemon for as long as it runs
	startLockFile  = "start.lock"  // held by the client that is starting one
	startLogFile   = "start.log"   // what a daemon started on demand prints
)

func findHome(dir string) (homeDir, error) {
	if dir == "" {
		dir = os.Getenv("BELLJAR_HOME")
	}
	if dir == "" {
		dir = filepath.Join(xdg.DataHome, "belljar")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("finding Belljar's home folder: %w", err)
	}
	return homeDir(dir), nil
}

func (h homeDir) path(name string) string { return filepath.Join(string(h), name) }

// endpoint is where a daemon said that it listens.
type endpoint struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	PID     int    `json:"pid"`
}

// endpointVersion is the newest format of endpoint.json that this client knows.
const endpointVersion = 1

// recorded returns the content of endpoint.json, which may be left over from a
// daemon that crashed. It is zero if the file is missing or damaged.
func (h homeDir) recorded() endpoint {
	var e endpoint
	data, err := os.ReadFile(h.path(endpointFile))
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	if e.Version > endpointVersion {
		return endpoint{Version: e.Version}
	}
	if err != nil || e.PID <= 0 || !isLoopback(e.URL) {
		return endpoint{}
	}
	return e
}

func isLoopback(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "http" {
		return false
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback() || u.Hostname() == "localhost"
}

// current reports whether e is the endpoint of a daemon that runs now. It does
// not ask the port: after a crash any program may have it and say anything.
func (h homeDir) current(e endpoint) bool {
	return e.PID > 0 && h.recorded() == e && processExists(e.PID) && h.occupied()
}

// occupied reports whether a daemon is starting, running or stopping.
func (h homeDir) occupied() bool {
	lock := flock.New(h.path(daemonLockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (h homeDir) token(agent bool) (string, error) {
	name := ownerTokenFile
	if agent {
		name = agentTokenFile
	}
	data, err := os.ReadFile(h.path(name))
	if err != nil {
		return "", &Error{
			Code:   CodeUnauthorized,
			Detail: fmt.Sprintf("The token cannot be read: %v.", err),
			Hint:   "Run as the user who owns Belljar's home folder. The daemon writes a missing token when it next starts.",
			cause:  err,
		}
	}
	return string(data), nil
}
