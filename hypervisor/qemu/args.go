package qemu

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"belljar/hypervisor"
)

// The sockets in a machine's folder. QEMU runs in that folder and is given
// these names alone, since a socket's path holds about 100 bytes.
const (
	monitorSocket = "monitor.sock"
	streamSocket  = "stream.sock"
)

// scratchNode is the writable disk's name in QEMU.
const scratchNode = "scratch"

// board is what differs between guest architectures.
type board struct {
	program       string
	debianPackage string
	machine       string
	// emulatedCPU leaves out what is slow to emulate, such as AVX and pointer
	// authentication.
	emulatedCPU string
	console     string
	pvh         bool // it can boot an ELF kernel
	// offLinux is set for the QEMU of Windows or macOS, which refuses some options.
	offLinux bool
}

var boards = map[string]board{
	"amd64": {
		program: "qemu-system-x86_64", debianPackage: "qemu-system-x86",
		machine:     "q35,sata=off,smbus=off,usb=off,vmport=off,i8042=off,smm=off",
		emulatedCPU: "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand,-svm",
		console:     "ttyS0", pvh: true,
	},
	"arm64": {
		program: "qemu-system-aarch64", debianPackage: "qemu-system-arm",
		machine:     "virt,gic-version=max,usb=off",
		emulatedCPU: "cortex-a72",
		console:     "ttyAMA0",
	},
}

// commandLine gives a machine its disks, a source of randomness, a console and
// the stream, and no other device.
func commandLine(b board, spec hypervisor.Spec) []string {
	return slices.Concat(
		confinement(b),
		processors(b, spec),
		memory(spec),
		origin(b, spec),
		readOnlyDisk("root", spec.Root),
		scratchDisk(spec.Scratch, spec.Disposable),
		[]string{"-device", "virtio-rng-pci,max-bytes=4096,period=1000"},
		channels(),
		extraDisks(spec.Extra),
	)
}

func confinement(b board) []string {
	args := []string{"-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot"}
	if b.offLinux {
		return args
	}
	return append(args, "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny")
}

func processors(b board, spec hypervisor.Spec) []string {
	accel, cpu := spec.Accelerator, "host"
	switch {
	case accel == tcg:
		accel, cpu = "tcg,thread=multi,tb-size=512", b.emulatedCPU
	case accel == whpxUserspace:
		accel, cpu = whpx+",kernel-irqchip=off", b.emulatedCPU
	case accel == whpx && b.pvh:
		cpu = b.emulatedCPU // On x86-64, older releases have no model "host" for WHPX.
	case b.pvh:
		// A guest has no use for a hypervisor of its own, which is much code to attack.
		cpu += ",-vmx,-svm"
	}
	machine := b.machine + ",memory-backend=" + memoryBlock
	if !b.offLinux {
		// Merged pages would let one guest learn what another holds.
		machine += ",mem-merge=off,dump-guest-core=off"
	}
	return []string{
		"-name", "belljar-" + escape(spec.ID), "-machine", machine,
		"-accel", accel, "-cpu", cpu,
		"-smp", strconv.Itoa(spec.CPUs), "-m", strconv.Itoa(spec.MemoryMB),
	}
}

// memory maps saved memory privately, so that no write reaches the file.
func memory(spec hypervisor.Spec) []string {
	common := ",id=" + memoryBlock + ",size=" + strconv.Itoa(spec.MemoryMB) + "M"
	if spec.Memory == "" {
		return []string{"-object", "memory-backend-ram" + common}
	}
	return []string{"-object", "memory-backend-file" + common + ",share=off,mem-path=" + escape(filepath.Join(spec.Memory, memoryFile))}
}

// origin is what the machine starts from: a kernel, or the saved devices, which
// are the process's first extra file.
func origin(b board, spec hypervisor.Spec) []string {
	if spec.Memory != "" {
		return []string{"-S", "-incoming", "fd:3"}
	}
	return kernel(b, spec)
}

func kernel(b board, spec hypervisor.Spec) []string {
	k := spec.Kernel
	image := k.Image
	if b.pvh {
		image = cmp.Or(k.ELF, image)
	}
	cmdline := k.Cmdline + " console=" + b.console + " belljar.platform=qemu"
	if spec.Accelerator == tcg {
		// An emulated processor does not speculate, and its timers jump when the
		// host is busy, which the kernel must not take for broken hardware.
		cmdline += " mitigations=off no_timer_check tsc=reliable"
	}
	return []string{"-kernel", hostPath(image), "-initrd", hostPath(k.Initrd), "-append", cmdline}
}

func readOnlyDisk(name, path string) []string {
	return []string{
		"-blockdev", "driver=file,node-name=" + name + ",read-only=on,filename=" + escape(hostPath(path)),
		"-device", "virtio-blk-pci,drive=" + name + ",serial=" + name,
	}
}

func extraDisks(paths []string) (args []string) {
	for i, path := range paths {
		args = append(args, readOnlyDisk(hypervisor.ExtraDisk(i), path)...)
	}
	return args
}

func scratchDisk(path string, disposable bool) []string {
	noFlush := "off"
	if disposable {
		noFlush = "on"
	}
	options := "node-name=" + scratchNode + ",discard=unmap,cache.no-flush=" + noFlush
	drive := "driver=file," + options + ",filename=" + escape(hostPath(path))
	if filepath.Base(path) == overlayFile {
		drive = "driver=qcow2," + options + ",file.driver=file,file.filename=" + escape(hostPath(path)) +
			",backing.driver=file,backing.filename=" + escape(hostPath(filepath.Join(filepath.Dir(path), baseFile)))
	}
	return []string{"-blockdev", drive, "-device", "virtio-blk-pci,drive=" + scratchNode + ",serial=scratch,werror=enospc"}
}

func channels() []string {
	return []string{
		"-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
		"-chardev", "socket,id=stream,server=on,wait=off,path=" + streamSocket,
		"-device", "virtio-serial-pci,max_ports=2",
		"-device", "virtserialport,chardev=stream,name=belljar",
		"-chardev", "socket,id=monitor,server=on,wait=off,path=" + monitorSocket,
		"-mon", "chardev=monitor,mode=control",
	}
}

// escape keeps text from being read as further options.
func escape(value string) string { return strings.ReplaceAll(value, ",", ",,") }
