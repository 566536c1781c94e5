//go:build darwin && cgo

package framework

import (
	"bytes"
	"errors"

	"github.com/Code-Hex/vz/v3"

	"belljar/vzmac/description"
	"belljar/vzmac/protocol"
)

// pixelsPerInch is low enough for macOS to take a point for a pixel.
const pixelsPerInch = 80

var errModel = protocol.Errorf(protocol.CodeUnsupported, "this Mac does not support the guest's hardware model")

func newMacIdentity() ([]byte, error) {
	id, err := vz.NewMacMachineIdentifier()
	if err != nil {
		return nil, coded(err)
	}
	return bytes.Clone(id.DataRepresentation()), nil
}

func configureMac(d description.Machine, identity []byte) (*vz.VirtualMachineConfiguration, error) {
	platform, platformErr := macPlatform(*d.Mac, identity)
	loader, loaderErr := vz.NewMacOSBootLoader()
	graphics, graphicsErr := vz.NewMacGraphicsDeviceConfiguration()
	display, displayErr := vz.NewMacGraphicsDisplayConfiguration(int64(d.Mac.Width), int64(d.Mac.Height), pixelsPerInch)
	keyboard, keyboardErr := vz.NewMacKeyboardConfiguration()
	trackpad, trackpadErr := vz.NewMacTrackpadConfiguration()
	if err := errors.Join(platformErr, loaderErr, graphicsErr, displayErr, keyboardErr, trackpadErr); err != nil {
		return nil, err
	}
	config, err := vz.NewVirtualMachineConfiguration(loader, uint(d.CPUs), uint64(d.MemoryMB)*mib)
	if err != nil {
		return nil, err
	}
	graphics.SetDisplays(display)
	config.SetPlatformVirtualMachineConfiguration(platform)
	config.SetGraphicsDevicesVirtualMachineConfiguration([]vz.GraphicsDeviceConfiguration{graphics})
	config.SetKeyboardsVirtualMachineConfiguration([]vz.KeyboardConfiguration{keyboard})
	config.SetPointingDevicesVirtualMachineConfiguration([]vz.PointingDeviceConfiguration{trackpad})
	return config, nil
}

func macPlatform(mac description.Mac, identity []byte) (*vz.MacPlatformConfiguration, error) {
	model, modelErr := vz.NewMacHardwareModelWithDataPath(mac.HardwareModel)
	id, idErr := vz.NewMacMachineIdentifierWithData(identity)
	storage, storageErr := vz.NewMacAuxiliaryStorage(mac.AuxiliaryStorage)
	switch err := errors.Join(modelErr, idErr, storageErr); {
	case err != nil:
		return nil, err
	case len(model.DataRepresentation()) == 0:
		return nil, protocol.Errorf(protocol.CodeDamaged, "the hardware model is damaged")
	case !model.Supported():
		return nil, errModel
	case len(id.DataRepresentation()) == 0:
		return nil, errIdentity
	}
	return vz.NewMacPlatformConfiguration(vz.WithMacHardwareModel(model), vz.WithMacMachineIdentifier(id), vz.WithMacAuxiliaryStorage(storage))
}
