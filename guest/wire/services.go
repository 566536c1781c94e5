package wire

// OpConnect is served by the guest: Endpoint → nothing, then a Tunnel. A port on
// which nothing listens is NotReady.
const OpConnect Op = "connect"

// OpSidecar is served by a Linux guest: Sidecar → nothing. Its command is then the
// background process whose ID is its name.
const OpSidecar Op = "sidecar"

// Main is the host name by which sidecars reach the rest of the guest.
const Main = "main"

// Endpoint is a TCP port on the guest's localhost, or on a sidecar's.
type Endpoint struct {
	Sidecar string `json:"sidecar,omitempty"`
	Port    int    `json:"port"`
}

// Sidecar is a command that runs from another image.
type Sidecar struct {
	// Exec has the sidecar's name as its ID.
	Exec Exec `json:"exec"`
	// Disks hold the image, the lowest first, by the names of ExtraDisk.
	Disks []string `json:"disks"`
	Image Image    `json:"image"`
}
