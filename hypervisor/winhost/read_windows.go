package winhost

import (
	"slices"
	"sync"

	"github.com/yusufpapurcu/wmi"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	versionKey = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	rebootKey  = `SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending`
)

// Read gathers the facts. It needs no elevation. The first call can take seconds.
func Read() Facts {
	return Facts{
		Build:         int(windows.RtlGetVersion().BuildNumber),
		Edition:       edition(),
		Firmware:      windows.IsProcessorFeaturePresent(windows.PF_VIRT_FIRMWARE_ENABLED),
		Hypervisor:    HypervisorRuns(),
		Features:      slices.Clone(features()),
		RebootPending: rebootPending(),
		Group:         membership(),
		Elevated:      Elevated(),
	}
}

// HypervisorRuns reports whether Windows runs on a hypervisor. If Windows does
// not say, it is for the back end to find out.
var HypervisorRuns = sync.OnceValue(func() bool {
	var systems []struct{ HypervisorPresent bool }
	err := wmi.Query("SELECT HypervisorPresent FROM Win32_ComputerSystem", &systems)
	return err != nil || len(systems) == 0 || systems[0].HypervisorPresent
})

// features asks WMI, as DISM answers only an administrator. It asks once, since
// that is slow and a change needs a restart.
var features = sync.OnceValue(func() (on []Feature) {
	var enabled []struct{ Name string }
	_ = wmi.Query("SELECT Name FROM Win32_OptionalFeature WHERE InstallState = 1", &enabled)
	for _, row := range enabled {
		if feature := Feature(row.Name); feature.Title() != "" {
			on = append(on, feature)
		}
	}
	return on
})

func edition() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, versionKey, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	name, _, _ := key.GetStringValue("EditionID")
	return name
}

func rebootPending() bool {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, rebootKey, registry.QUERY_VALUE)
	if err == nil {
		_ = key.Close()
	}
	return err == nil
}
