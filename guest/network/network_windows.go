package network

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/win32"
	"belljar/guest/wire"
)

// Network is the guest's end of the gate: a proxy, and the settings that point at it.
type Network struct {
	ports
	proxy *Proxy

	mu sync.Mutex
	// address is the proxy's, once it listens.
	address   string
	variables win32.Variables
}

// New returns a network that changes nothing until it is configured.
func New(relay Relay, dial func(wire.Dial) (net.Conn, error)) *Network {
	return &Network{ports: newPorts(relay), proxy: NewProxy(relay, dial)}
}

// Configure serves wire.OpNetwork.
func (n *Network) Configure(_ context.Context, config wire.Network) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	dir := filepath.Join(os.Getenv("ProgramData"), "Belljar")
	if err := errors.Join(os.MkdirAll(dir, 0o755), trust(config, dir), n.start(dir)); err != nil {
		return wire.Errorf(wire.Failed, "The sandbox's network did not start: %v. Its agent must run as an administrator.", err)
	}
	return n.joinPorts(config.HostPorts)
}

func (n *Network) start(dir string) error {
	if n.address != "" {
		return nil
	}
	listener, err := listen(netip.MustParseAddrPort("127.0.0.1:0"))
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	if err := errors.Join(setSystemProxy(address), n.variables.Replace(map[string]string{
		"HTTP_PROXY": "http://" + address, "HTTPS_PROXY": "http://" + address, "NO_PROXY": "localhost,127.0.0.1,::1",
		"NODE_USE_ENV_PROXY": "1", "NODE_EXTRA_CA_CERTS": filepath.Join(dir, authoritiesFile), "CURL_HOME": dir,
	})); err != nil {
		return errors.Join(err, listener.Close())
	}
	n.address = address
	server := &http.Server{Handler: n.proxy, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It lasts as long as the agent.
	return nil
}

var internetSetOption = windows.NewLazySystemDLL("wininet.dll").NewProc("InternetSetOptionW")

// setSystemProxy sets the user's proxy, which browsers, .NET and most other programs go by.
func setSystemProxy(address string) error {
	// INTERNET_PER_CONN_OPTIONW has a number or a text in the same place.
	type number struct{ option, _, value, _ uint32 }
	type text struct {
		option uint32
		value  *uint16
	}
	const flags, server, bypass, useProxy = 1, 2, 3, 0x2
	options := &struct {
		flags          number
		server, bypass text
	}{
		number{option: flags, value: useProxy},
		text{server, windows.StringToUTF16Ptr(address)},
		text{bypass, windows.StringToUTF16Ptr("localhost;127.0.0.1;[::1]")},
	}
	list := &struct { // INTERNET_PER_CONN_OPTION_LISTW
		size     uint32
		_        *uint16
		count, _ uint32
		options  unsafe.Pointer
	}{size: 32, count: 3, options: unsafe.Pointer(options)}
	const perConnection, settingsChanged, refresh = 75, 39, 37
	if done, _, err := internetSetOption.Call(0, perConnection, uintptr(unsafe.Pointer(list)), uintptr(list.size)); uint32(done) == 0 {
		return err
	}
	// These tell the programs that run already.
	_, _, _ = internetSetOption.Call(0, settingsChanged, 0, 0)
	_, _, _ = internetSetOption.Call(0, refresh, 0, 0)
	return nil
}

// Adapters serves wire.OpAdapters.
func Adapters(context.Context, struct{}) (names []string, err error) {
	all, err := net.Interfaces()
	for _, adapter := range all {
		if adapter.Flags&net.FlagUp != 0 && adapter.Flags&net.FlagLoopback == 0 {
			names = append(names, adapter.Name)
		}
	}
	return names, err
}
