//go:build darwin && cgo

// Package framework translates a machine's description into calls to
// Virtualization.framework. It decides nothing, as only a Mac can run it.
package framework

import (
	"bytes"
	"errors"
	"os"

	"github.com/Code-Hex/vz/v3"

	"belljar/vzmac/description"
	"belljar/vzmac/helper"
	"belljar/vzmac/protocol"
)

const mib = 1 << 20

// Apple is the real framework.
type Apple struct{}

// Limits asks what sizes this Mac allows.
func (Apple) Limits() description.Limits {
	return description.Limits{
		MinCPUs:     int(vz.VirtualMachineConfigurationMinimumAllowedCPUCount()),
		MaxCPUs:     int(vz.VirtualMachineConfigurationMaximumAllowedCPUCount()),
		MinMemoryMB: int((vz.VirtualMachineConfigurationMinimumAllowedMemorySize() + mib - 1) / mib),
		MaxMemoryMB: int(vz.VirtualMachineConfigurationMaximumAllowedMemorySize() / mib),
	}
}

// NewIdentity makes an identifier for the machine's platform.
func (Apple) NewIdentity(d description.Machine) ([]byte, error) {
	if d.Mac != nil {
		return newMacIdentity()
	}
	id, err := vz.NewGenericMachineIdentifier()
	if err != nil {
		return nil, coded(err)
	}
	return bytes.Clone(id.DataRepresentation()), nil // It points into the framework's memory.
}

// NewMachine puts a machine together.
func (Apple) NewMachine(d description.Machine, identity []byte, console *os.File) (helper.Machine, error) {
	configure := configureLinux
	if d.Mac != nil {
		configure = configureMac
	}
	config, err := configure(d, identity)
	if err != nil {
		return nil, coded(err)
	}
	if err := errors.Join(addDisks(config, d.Disks), addConsole(config, console), addSocket(config)); err != nil {
		return nil, coded(err)
	}
	if len(config.NetworkDevices()) > 0 {
		return nil, errors.New("the configuration has a network adapter")
	}
	if err := verdict(config.Validate()); err != nil {
		return nil, err
	}
	vm, err := vz.NewVirtualMachine(config)
	if err != nil {
		return nil, coded(err)
	}
	return &machine{vm: vm, config: config}, nil
}

func configureLinux(d description.Machine, identity []byte) (*vz.VirtualMachineConfiguration, error) {
	loader, err := vz.NewLinuxBootLoader(d.Linux.Kernel, vz.WithInitrd(d.Linux.Initrd), vz.WithCommandLine(d.Linux.Cmdline))
	if err != nil {
		return nil, err
	}
	config, configErr := vz.NewVirtualMachineConfiguration(loader, uint(d.CPUs), uint64(d.MemoryMB)*mib)
	id, idErr := vz.NewGenericMachineIdentifierWithData(identity)
	entropy, entropyErr := vz.NewVirtioEntropyDeviceConfiguration()
	if err := errors.Join(configErr, idErr, entropyErr); err != nil {
		return nil, err
	}
	if len(id.DataRepresentation()) == 0 {
		return nil, errIdentity
	}
	platform, err := vz.NewGenericPlatformConfiguration(vz.WithGenericMachineIdentifier(id))
	if err != nil {
		return nil, err
	}
	config.SetPlatformVirtualMachineConfiguration(platform)
	config.SetEntropyDevicesVirtualMachineConfiguration([]*vz.VirtioEntropyDeviceConfiguration{entropy})
	return config, nil
}

func addDisks(config *vz.VirtualMachineConfiguration, disks []description.Disk) error {
	var devices []vz.StorageDeviceConfiguration
	for _, disk := range disks {
		sync := vz.DiskImageSynchronizationModeFull
		if disk.Disposable {
			sync = vz.DiskImageSynchronizationModeNone
		}
		// Any other caching corrupts the files of a Linux guest on Apple silicon.
		attachment, err := vz.NewDiskImageStorageDeviceAttachmentWithCacheAndSync(disk.Path, disk.ReadOnly, vz.DiskImageCachingModeCached, sync)
		if err != nil {
			return err
		}
		device, err := vz.NewVirtioBlockDeviceConfiguration(attachment)
		if err == nil && disk.Serial != "" {
			err = device.SetBlockDeviceIdentifier(disk.Serial)
		}
		if err != nil {
			return err
		}
		devices = append(devices, device)
	}
	config.SetStorageDevicesVirtualMachineConfiguration(devices)
	return nil
}

// consoleInput is a pipe that is never written and never ends. The framework is
// given only a descriptor, so this keeps it open.
var consoleInput [2]*os.File

func addConsole(config *vz.VirtualMachineConfiguration, output *os.File) (err error) {
	if consoleInput[0], consoleInput[1], err = os.Pipe(); err != nil {
		return err
	}
	attachment, err := vz.NewFileHandleSerialPortAttachment(consoleInput[0], output)
	if err != nil {
		return err
	}
	port, err := vz.NewVirtioConsoleDeviceSerialPortConfiguration(attachment)
	if err != nil {
		return err
	}
	config.SetSerialPortsVirtualMachineConfiguration([]*vz.VirtioConsoleDeviceSerialPortConfiguration{port})
	return nil
}

func addSocket(config *vz.VirtualMachineConfiguration) error {
	socket, err := vz.NewVirtioSocketDeviceConfiguration()
	if err != nil {
		return err
	}
	config.SetSocketDevicesVirtualMachineConfiguration([]vz.SocketDeviceConfiguration{socket})
	return nil
}

// errIdentity stands for the nothing that vz makes of damaged bytes.
var errIdentity = protocol.Errorf(protocol.CodeDamaged, "the machine's identifier is damaged")

// verdict reads the results of one of vz's validations.
func verdict(valid bool, err error) error {
	if err == nil && !valid {
		return errors.New("the framework refuses the configuration")
	}
	return coded(err)
}

// coded keeps an NSError's domain and code.
func coded(err error) error {
	if apple, ok := errors.AsType[*vz.NSError](err); ok {
		return &protocol.Error{Domain: apple.Domain, Code: apple.Code, Text: err.Error()}
	}
	if errors.Is(err, vz.ErrUnsupportedOSVersion) || errors.Is(err, vz.ErrBuildTargetOSVersion) {
		return protocol.Errorf(protocol.CodeUnsupported, "%v", err)
	}
	return err
}
