//go:build darwin && cgo

package framework

import "belljar/vzmac/helper"

var _ helper.Saver = (*machine)(nil)

func (m *machine) CheckSaving() error { return verdict(m.config.ValidateSaveRestoreSupport()) }

func (m *machine) Save(path string) error { return coded(m.vm.SaveMachineStateToPath(path)) }

// Restore passes a plain path, whatever the call's name says.
func (m *machine) Restore(path string) error { return coded(m.vm.RestoreMachineStateFromURL(path)) }
