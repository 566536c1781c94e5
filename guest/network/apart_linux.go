package network

import (
	"errors"
	"os"

	"github.com/vishvananda/netlink"

	"belljar/guest/wire"
)

// StartApart gives the calling thread's new network namespace what Start gives the
// guest's own. That works for as long as the result is kept.
func StartApart(relay Relay) (*Network, error) {
	loopback := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}
	dummy := &netlink.Dummy{LinkAttrs: netlink.NewLinkAttrs()}
	dummy.Name = dummyName
	if err := errors.Join(netlink.LinkSetUp(loopback), netlink.LinkAdd(dummy)); err != nil {
		return nil, err
	}
	n := &Network{ports: newPorts(relay)}
	return n, n.start()
}

// Trust is the last configuration that the host sent.
func (n *Network) Trust() wire.Network {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.config
}

// AddAuthorities makes the system trust the gate and what the host does.
func AddAuthorities(config wire.Network) error {
	system, err := os.ReadFile(bundleFile)
	if err != nil {
		return err
	}
	bundle, err := Bundle(system, config)
	if err != nil {
		return err
	}
	return replace(bundleFile, bundle)
}
