//go:build darwin && cgo

package framework

import (
	"github.com/Code-Hex/vz/v3"

	"belljar/vzmac/description"
	"belljar/vzmac/protocol"
)

var errIntel = protocol.Errorf(protocol.CodeUnsupported, "only Apple silicon runs macOS guests")

func newMacIdentity() ([]byte, error) { return nil, errIntel }

func configureMac(description.Machine, []byte) (*vz.VirtualMachineConfiguration, error) {
	return nil, errIntel
}
