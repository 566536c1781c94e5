package wire

// What the daemon of a macOS guest makes at each boot. Only root can write there.
const (
	MacRunDir = "/private/var/run/belljar"
	// MacEnvFile holds the sandbox's variables, for the shells that Terminal starts.
	MacEnvFile = MacRunDir + "/env"
	// MacGateFile holds the gate's certificate.
	MacGateFile = MacRunDir + "/gate.pem"
	// MacSocket is where the desktop role finds the daemon.
	MacSocket = MacRunDir + "/desktop.sock"
)
