package network

import (
	"errors"
	"fmt"
	"net"
	"os/exec"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	dummyName = "dummy0"
	tcpTable  = 100
	// packetBytes is the most that Linux takes. All traffic crosses the loopback interface, at a cost for each packet.
	packetBytes = 8 * 65535
	// noAddresses is IN6_ADDR_GEN_MODE_NONE.
	noAddresses = 1
)

// addRoutes makes programs believe that they are online, and delivers all TCP to
// the guest itself. UDP goes to the dummy interface, which drops it.
func addRoutes() error {
	dummy, err := dummyLink()
	if err != nil {
		return err
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	own, everywhere := net.IP(ownAddress[:]), &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)}
	tcp := netlink.NewRule()
	tcp.IPProto, tcp.Table = unix.IPPROTO_TCP, tcpTable
	return errors.Join(
		netlink.LinkSetIP6AddrGenMode(dummy, noAddresses),
		netlink.AddrAdd(dummy, &netlink.Addr{IPNet: &net.IPNet{IP: own, Mask: net.CIDRMask(30, 32)}}),
		netlink.LinkSetUp(dummy),
		netlink.RouteAdd(&netlink.Route{Dst: everywhere, Gw: net.IPv4(198, 18, 0, 2)}),
		netlink.RouteAdd(&netlink.Route{
			Dst: everywhere, Src: own, LinkIndex: loopback.Attrs().Index, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST, Table: tcpTable,
		}),
		netlink.RuleAdd(tcp),
		netlink.LinkSetGSOIPv4MaxSize(loopback, packetBytes),
	)
}

// dummyLink loads the module of an older image, which has it only on its root disk.
func dummyLink() (netlink.Link, error) {
	if link, err := netlink.LinkByName(dummyName); err == nil {
		return link, nil
	}
	if out, err := exec.Command("/usr/sbin/modprobe", "--ignore-install", "dummy", "numdummies=1").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("modprobe: %w: %s", err, out)
	}
	return netlink.LinkByName(dummyName)
}
