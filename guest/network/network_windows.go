package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/win32"
	"belljar/guest/wire"
)

// Announce returns the Announcer for Windows.
func Announce() Announcer {
	var variables win32.Variables
	var announced bool
	return func(_ context.Context, proxy netip.AddrPort, config wire.Network) error {
		dir := filepath.Join(os.Getenv("ProgramData"), "Belljar")
		err := errors.Join(os.MkdirAll(dir, 0o755), trust(config, dir))
		if err == nil && !announced {
			env := ProxyVariables(proxy)
			env["NODE_EXTRA_CA_CERTS"], env["CURL_HOME"] = filepath.Join(dir, authoritiesFile), dir
			err = errors.Join(setSystemProxy(proxy.String()), variables.Replace(env))
			announced = err == nil
		}
		if err != nil {
			return fmt.Errorf("%w. Its agent must run as an administrator", err)
		}
		return nil
	}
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
