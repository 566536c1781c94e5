package bootstrap

import (
	"net/netip"
	"net/url"
	"strconv"

	"belljar/app/client"
	"belljar/app/registry"
	"belljar/app/rules"
	"belljar/app/settings"
)

// baseServer is the registry that the owner named. It is the one package source that need not be public.
func baseServer(config *settings.Config) string {
	base, err := registry.Parse(settings.BaseImage.In(config))
	if err != nil {
		return ""
	}
	return base.Context().RegistryStr()
}

// builderNetwork adds that server to the public sources, if it is on this computer.
func builderNetwork(config *settings.Config) (network client.Network) {
	server := url.URL{Host: baseServer(config)}
	addr, _ := netip.ParseAddr(server.Hostname()) // A name gives the zero address.
	if port, err := strconv.Atoi(server.Port()); err == nil && (addr.IsLoopback() || rules.IsLocalhost(server.Hostname())) {
		network.HostPorts = []int{port}
	}
	return network
}
