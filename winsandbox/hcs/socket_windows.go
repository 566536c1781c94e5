package hcs

import (
	"context"
	"errors"
	"io"
	"os"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// From hvsocket.h.
const (
	familyHyperV           = 34
	protocolRaw            = 1
	optionConnectTimeout   = 1
	optionConnectedSuspend = 4
)

// connectTimeoutMS is short, as a connect cannot be cancelled and the caller tries again.
const connectTimeoutMS = 500

var connect = windows.NewLazySystemDLL("ws2_32.dll").NewProc("connect")

// DialSocket implements Host. go-winio's own dialer cannot set the option
// without which a pause ends the connection.
func (Windows) DialSocket(ctx context.Context, runtimeID, service string) (_ io.ReadWriteCloser, err error) {
	machineID, machineErr := windows.GUIDFromString("{" + runtimeID + "}")
	serviceID, serviceErr := windows.GUIDFromString("{" + service + "}")
	if err := errors.Join(ctx.Err(), machineErr, serviceErr); err != nil {
		return nil, err
	}
	socket, err := windows.WSASocket(familyHyperV, windows.SOCK_STREAM, protocolRaw, nil, 0, windows.WSA_FLAG_OVERLAPPED|windows.WSA_FLAG_NO_HANDLE_INHERIT)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	defer func() {
		if err != nil {
			_ = windows.Closesocket(socket)
		}
	}()
	if err := errors.Join(
		windows.SetsockoptInt(socket, protocolRaw, optionConnectedSuspend, 1),
		windows.SetsockoptInt(socket, protocolRaw, optionConnectTimeout, connectTimeoutMS),
	); err != nil {
		return nil, os.NewSyscallError("setsockopt", err)
	}
	address := struct { // SOCKADDR_HV
		family, _        uint16
		machine, service windows.GUID
	}{family: familyHyperV, machine: machineID, service: serviceID}
	if result, _, err := connect.Call(uintptr(socket), uintptr(unsafe.Pointer(&address)), unsafe.Sizeof(address)); int32(result) != 0 {
		return nil, os.NewSyscallError("connect", err)
	}
	return winio.NewOpenFile(socket)
}
