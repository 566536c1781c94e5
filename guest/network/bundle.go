package network

import (
	"bytes"
	"encoding/pem"
	"errors"
	"slices"

	"belljar/guest/wire"
)

// These lines enclose Belljar's part of the system's bundle of authorities.
const (
	addedFrom = "# Added by Belljar\n"
	addedTo   = "# End of what Belljar added\n"
)

// amend replaces Belljar's part of a bundle with the authorities that the rest
// of it lacks, which it also returns.
func amend(bundle []byte, authorities [][]byte) (amended, part []byte, added [][]byte) {
	before, old, _ := bytes.Cut(bundle, []byte(addedFrom))
	_, after, _ := bytes.Cut(old, []byte(addedTo))
	rest := slices.Concat(before, after)
	known := map[string]bool{}
	for block, more := pem.Decode(rest); block != nil; block, more = pem.Decode(more) {
		known[string(block.Bytes)] = true
	}
	part = []byte(addedFrom)
	for _, der := range authorities {
		if !known[string(der)] {
			added = append(added, der)
			part = append(part, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
		}
	}
	part = append(part, addedTo...)
	return append(rest, part...), part, added
}

// Bundle adds the gate's authority and the host's to the system's.
func Bundle(system []byte, config wire.Network) ([]byte, error) {
	ca, _ := pem.Decode(config.CA)
	if ca == nil {
		return nil, errors.New("the gate's certificate is not PEM")
	}
	bundle, _, _ := amend(system, append([][]byte{ca.Bytes}, config.HostCAs...))
	return bundle, nil
}
