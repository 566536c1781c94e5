package hcstest

import "testing"

func TestTheSchemaBites(t *testing.T) {
	for machine, valid := range map[string]bool{
		`{"Chipset":{"LinuxKernelDirect":{"InitRdPath":"a"}}}`:                            true,
		`{"Chipset":{"LinuxKernelDirect":{"InitrdPath":"a"}}}`:                            false,
		`{"ComputeTopology":{"Memory":{"SizeInMB":"2"}}}`:                                 false,
		`{"ComputeTopology":{"Processor":{"Count":-1}}}`:                                  false,
		`{"Devices":{"VideoMonitor":{"VerticalResolution":65536}}}`:                       false,
		`{"Devices":{"Scsi":{"a":{"Attachments":{"0":{"Type":"VirtualDisk"}}}}}}`:         true,
		`{"Devices":{"Scsi":{"a":{"Attachments":{"b":{"Type":"VirtualDisk"}}}}}}`:         false,
		`{"Devices":{"Scsi":{"a":{"Attachments":{"0":{"Type":"Vhd"}}}}}}`:                 false,
		`{"Devices":{"Scsi":{"a":{"Attachments":{"0":{"SupportEncryptedFiles":true}}}}}}`: false, // 2.6
		`{"Devices":{"HvSocket":{"HvSocketConfig":{"ServiceTable":{"770":{}}}}}}`:         false,
		`{"Devices":{"NetworkAdapters":{"a":{}}}}`:                                        false,
		`{"StopOnReset":null}`: false,
	} {
		if err := Validate(machine, "VirtualMachine"); (err == nil) != valid {
			t.Errorf("%s: %v", machine, err)
		}
	}
}
