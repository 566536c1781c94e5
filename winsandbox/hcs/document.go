package hcs

import (
	"strconv"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// object is a part of a document of the published schema.
type object = map[string]any

// The version of the schema that Windows 10 version 2004 has.
const (
	schemaMajor = 2
	schemaMinor = 3
)

// controller is the name of the one SCSI controller.
const controller = "0"

// blueprint is all that goes into a machine's document.
type blueprint struct {
	hypervisor.Spec
	id, owner, user string
	// disks are in the order of their LUNs.
	disks []attachment
	// bootFolder holds the kernel and the initramfs where there is no direct boot.
	bootFolder string
	// files are those that the machine's own account must be able to open.
	files []string
}

type attachment struct {
	path     string
	readOnly bool
}

// document describes a machine with its disks, a console and the stream. What
// it leaves out, a network adapter above all, the machine does not have.
func (p *blueprint) document() object {
	devices := object{"Scsi": object{controller: object{"Attachments": p.attachments()}}, "HvSocket": p.sockets()}
	machine := object{
		// A guest is set up once for each start, so one that panics or restarts must stop.
		"StopOnReset": true,
		"Devices":     devices,
		"ComputeTopology": object{
			// The size must be even. Memory is taken from the host as it is used.
			"Memory":    object{"SizeInMB": p.MemoryMB &^ 1, "AllowOvercommit": true, "EnableDeferredCommit": true},
			"Processor": object{"Count": p.CPUs},
		},
	}
	if p.Kernel != nil {
		machine["Chipset"] = p.linuxChipset()
		devices["ComPorts"] = object{"0": object{"NamedPipe": p.consolePipe()}}
	} else {
		// Windows keeps local time.
		machine["Chipset"] = object{"Uefi": object{"BootThis": object{"DeviceType": "ScsiDrive", "DevicePath": controller, "DiskNumber": 0}}}
		devices["VideoMonitor"] = object{"HorizontalResolution": p.ScreenWidth, "VerticalResolution": p.ScreenHeight}
		devices["Keyboard"], devices["Mouse"] = object{}, object{}
	}
	return object{
		"Owner":                             p.owner,
		"SchemaVersion":                     object{"Major": schemaMajor, "Minor": schemaMinor},
		"ShouldTerminateOnLastHandleClosed": true,
		"VirtualMachine":                    machine,
	}
}

func (p *blueprint) linuxChipset() object {
	cmdline := p.Kernel.Cmdline + " belljar.platform=hyperv"
	if p.bootFolder != "" {
		return object{"UseUtc": true, "Uefi": object{"BootThis": object{
			"DeviceType": "VmbFs", "VmbFsRootPath": winhost.LongPath(p.bootFolder), "DevicePath": `\` + bootKernel,
			"OptionalData": `initrd=\` + bootInitrd + " " + cmdline + " console=ttyAMA0",
		}}}
	}
	return object{"UseUtc": true, "LinuxKernelDirect": object{
		"KernelFilePath": winhost.LongPath(p.Kernel.Image), "InitRdPath": winhost.LongPath(p.Kernel.Initrd), "KernelCmdLine": cmdline + " console=ttyS0,115200",
	}}
}

func (p *blueprint) attachments() object {
	attachments := object{}
	for lun, d := range p.disks {
		attachments[strconv.Itoa(lun)] = object{"Type": "VirtualDisk", "Path": winhost.LongPath(d.path), "ReadOnly": d.readOnly, "SupportCompressedVolumes": true}
	}
	return attachments
}

// sockets lets only this user and Windows itself reach the machine.
func (p *blueprint) sockets() object {
	access := "D:P(A;;FA;;;SY)(A;;FA;;;" + p.user + ")"
	return object{"HvSocketConfig": object{
		"DefaultBindSecurityDescriptor":    access,
		"DefaultConnectSecurityDescriptor": access,
		"ServiceTable": object{winhost.AgentService: object{
			"BindSecurityDescriptor": access, "ConnectSecurityDescriptor": access, "AllowWildcardBinds": false,
		}},
	}}
}

func (p *blueprint) consolePipe() string { return `\\.\pipe\belljar-` + p.id }
