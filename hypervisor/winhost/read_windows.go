package winhost

import (
	"slices"
	"sync"
	"sync/atomic"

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
	found := features.Load()
	if found == nil {
		return Reread()
	}
	return factsWith(found)
}

// Reread is Read for whoever changes features: it asks for them anew.
func Reread() Facts {
	found := askFeatures()
	features.Store(found)
	return factsWith(found)
}

func factsWith(found *featureList) Facts {
	return Facts{
		Build:           int(windows.RtlGetVersion().BuildNumber),
		Edition:         edition(),
		Firmware:        windows.IsProcessorFeaturePresent(windows.PF_VIRT_FIRMWARE_ENABLED),
		Hypervisor:      HypervisorRuns(),
		Features:        slices.Clone(found.on),
		FeaturesUnknown: found.unknown,
		RebootPending:   rebootPending(),
		Group:           membership(),
		Elevated:        Elevated(),
	}
}

// HypervisorRuns reports whether Windows runs on a hypervisor. If Windows does
// not say, it is for the back end to find out.
var HypervisorRuns = sync.OnceValue(func() bool {
	var systems []struct{ HypervisorPresent bool }
	err := wmi.Query("SELECT HypervisorPresent FROM Win32_ComputerSystem", &systems)
	return err != nil || len(systems) == 0 || systems[0].HypervisorPresent
})

type featureList struct {
	on      []Feature
	unknown bool
}

// features is the last answer, which is kept since asking is slow.
var features atomic.Pointer[featureList]

// askFeatures asks WMI, as DISM answers only an administrator. Every Windows has
// some feature on, so an empty answer is none.
func askFeatures() *featureList {
	var enabled []struct{ Name string }
	err := wmi.Query("SELECT Name FROM Win32_OptionalFeature WHERE InstallState = 1", &enabled)
	found := &featureList{unknown: err != nil || len(enabled) == 0}
	for _, row := range enabled {
		if feature := Feature(row.Name); feature.Title() != "" {
			found.on = append(found.on, feature)
		}
	}
	return found
}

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
