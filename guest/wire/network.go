package wire

// OpNetwork is served by the guest: Network → nothing.
const OpNetwork Op = "network"

// OpKnownNetwork is served by a Linux guest: KnownNetwork → whether it was carried
// out. It spares the guest reading the host's authorities again.
const OpKnownNetwork Op = "known_network"

// KnownNetwork is a Network that differs from the last one only in its HostPorts.
type KnownNetwork struct {
	Trust     string `json:"trust"`
	HostPorts []int  `json:"host_ports"`
}

// OpDial is the one call that the host serves: Dial, then a Tunnel, with no
// Response between.
const OpDial Op = "dial"

// Localhost is the Host of a Dial on one of the HostPorts.
const Localhost = "localhost"

// Dial is a connection that a program in the guest has opened.
type Dial struct {
	// Host is the name that the program looked up, an IP address, or Localhost.
	Host string `json:"host"`
	Port int    `json:"port"`
}

// Network is what a guest must know of the gate. None of it grants anything:
// the host decides on each Dial.
type Network struct {
	// CA is the gate's certificate, in PEM.
	CA []byte `json:"ca"`
	// HostCAs are the authorities that the host trusts, in DER.
	HostCAs [][]byte `json:"host_cas"`
	// HostPorts are the ports of the guest's localhost that lead to the host's.
	HostPorts []int `json:"host_ports"`
	// These lift the browser's policies against remote debugging and extensions.
	BrowserDebugging  bool `json:"browser_debugging"`
	BrowserExtensions bool `json:"browser_extensions"`
	// Trust is a digest of all but HostPorts.
	Trust string `json:"trust,omitempty"`
}
