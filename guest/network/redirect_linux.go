package network

import (
	"encoding/binary"
	"errors"
	"net"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// ownAddress is the guest's, on an interface that leads nowhere.
var ownAddress = [4]byte{198, 18, 0, 1}

// Offsets in the kernel's struct bpf_sk_lookup.
const (
	familyAt   = 8
	protocolAt = 12
	localIPAt  = 40
)

// steering hands the listener every IPv4 TCP connection that is not for the
// guest's own addresses. The accepted socket keeps the address that was dialled,
// and unlike NAT this costs nothing for each packet.
func steering(listener *ebpf.Map) asm.Instructions {
	const inet, tcp, pass = 2, 6, 1
	return asm.Instructions{
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.LoadMem(asm.R2, asm.R6, familyAt, asm.Word), asm.JNE.Imm(asm.R2, inet, "pass"),
		asm.LoadMem(asm.R2, asm.R6, protocolAt, asm.Word), asm.JNE.Imm(asm.R2, tcp, "pass"),
		asm.LoadMem(asm.R2, asm.R6, localIPAt, asm.Word),
		asm.JEq.Imm32(asm.R2, int32(binary.NativeEndian.Uint32(ownAddress[:])), "pass"),
		asm.LoadMem(asm.R2, asm.R6, localIPAt, asm.Byte), asm.JEq.Imm(asm.R2, 127, "pass"),

		asm.StoreImm(asm.RFP, -4, 0, asm.Word),
		asm.LoadMapPtr(asm.R1, listener.FD()), asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, -4),
		asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, "pass"),

		asm.Mov.Reg(asm.R7, asm.R0),
		asm.Mov.Reg(asm.R1, asm.R6), asm.Mov.Reg(asm.R2, asm.R7), asm.Mov.Imm(asm.R3, 0), asm.FnSkAssign.Call(),
		asm.Mov.Reg(asm.R1, asm.R7), asm.FnSkRelease.Call(),

		asm.Mov.Imm(asm.R0, pass).WithSymbol("pass"), asm.Return(),
	}
}

// redirect lasts as long as what it returns is kept.
func redirect(listener *net.TCPListener) (any, error) {
	sockets, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.SockMap, KeySize: 4, ValueSize: 8, MaxEntries: 1})
	if err != nil {
		return nil, err
	}
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		// Only a transparent socket may answer from an address that is not the guest's.
		err = errors.Join(unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_TRANSPARENT, 1), sockets.Put(uint32(0), uint64(fd)))
	})
	if controlErr != nil || err != nil {
		return nil, errors.Join(controlErr, err)
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.SkLookup, AttachType: ebpf.AttachSkLookup, License: "Apache-2.0", Instructions: steering(sockets),
	})
	if err != nil {
		return nil, err
	}
	namespace, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	attached, err := link.AttachNetNs(int(namespace.Fd()), program)
	return []any{sockets, program, attached}, err
}
