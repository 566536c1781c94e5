//go:build darwin && cgo

package framework

import (
	"bytes"
	"context"
	"time"

	"github.com/Code-Hex/vz/v3"

	"belljar/hypervisor"
	"belljar/vzmac/helper"
)

var _ helper.Installer = Apple{}

// LatestRestoreImage asks Apple's catalogue.
func (Apple) LatestRestoreImage() (string, error) {
	url, err := vz.GetLatestSupportedMacOSRestoreImageURL()
	return url, coded(err)
}

// LoadRestoreImage reads an IPSW.
func (Apple) LoadRestoreImage(ipsw string) (hypervisor.RestoreImage, []byte, error) {
	image, err := vz.LoadMacOSRestoreImageFromPath(ipsw)
	if err != nil {
		return hypervisor.RestoreImage{}, nil, coded(err)
	}
	needs := image.MostFeaturefulSupportedConfiguration() // It is never nil, whatever its comment says.
	model := needs.HardwareModel()
	if !model.Supported() {
		return hypervisor.RestoreImage{}, nil, errModel
	}
	return hypervisor.RestoreImage{
		Version: image.OperatingSystemVersion().String(), Build: image.BuildVersion(),
		MinCPUs: int(needs.MinimumSupportedCPUCount()), MinMemoryMB: int((needs.MinimumSupportedMemorySize() + mib - 1) / mib),
	}, bytes.Clone(model.DataRepresentation()), nil
}

// CreateAuxiliaryStorage makes the boot data of a new guest.
func (Apple) CreateAuxiliaryStorage(path string, hardwareModel []byte) error {
	model, err := vz.NewMacHardwareModelWithData(hardwareModel)
	if err == nil {
		_, err = vz.NewMacAuxiliaryStorage(path, vz.WithCreatingMacAuxiliaryStorage(model))
	}
	return coded(err)
}

// Install runs Apple's installer.
func (Apple) Install(ctx context.Context, m helper.Machine, ipsw string, progress func(float64)) error {
	installer, err := vz.NewMacOSInstaller(m.(*machine).vm, ipsw)
	if err != nil {
		return coded(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- installer.Install(ctx) }()
	for {
		select {
		case err := <-ended:
			if ctx.Err() != nil {
				<-installer.Done() // The helper's exit puts a limit on this.
			}
			return coded(err)
		case <-time.After(time.Second):
			progress(installer.FractionCompleted())
		}
	}
}
