package winhost

import (
	"fmt"
	"strings"
	"testing"
)

func ready() Facts {
	return Facts{Build: 26100, Edition: "Professional", Hypervisor: true, Features: []Feature{VMPlatform, HypervisorPlatform, Sandbox}, Group: Member}
}

func TestEachObstacleIsToldApart(t *testing.T) {
	for _, c := range []struct {
		name    string
		feature Feature
		change  func(*Facts)
		want    Kind
		remedy  string
	}{
		{"all is well", VMPlatform, func(*Facts) {}, "", ""},
		{"Windows 10 1909", VMPlatform, func(f *Facts) { f.Build = 18363 }, TooOld, "Update"},
		{"Sandbox on Home", Sandbox, func(f *Facts) { f.Edition = "CoreSingleLanguage" }, WrongEdition, "Pro"},
		{"Home with the group", VMPlatform, func(f *Facts) { f.Edition = "Core" }, "", ""},
		{"Home without it", VMPlatform, func(f *Facts) { f.Edition, f.Group = "Core", NoGroup }, WrongEdition, "--runtime qemu"},
		{"QEMU needs no group", HypervisorPlatform, func(f *Facts) { f.Edition, f.Group = "Core", NoGroup }, "", ""},
		{"firmware comes first", VMPlatform, func(f *Facts) { f.Hypervisor, f.Features, f.Group = false, nil, NotMember }, FirmwareOff, "UEFI"},
		{"a new computer", VMPlatform, func(f *Facts) { f.Hypervisor, f.Firmware, f.Features, f.Group = false, true, nil, NotMember }, FeatureOff, "`belljar setup`"},
		{"another feature is on", HypervisorPlatform, func(f *Facts) { f.Features = []Feature{VMPlatform} }, FeatureOff, "--runtime qemu"},
		{"just set up", VMPlatform, func(f *Facts) { f.Hypervisor, f.Firmware, f.RebootPending, f.Group = false, true, true, Added }, RestartPending, "Restart"},
		{"just set up beside another hypervisor", VMPlatform, func(f *Facts) { f.RebootPending = true }, RestartPending, "Restart"},
		{"turned off at boot", VMPlatform, func(f *Facts) { f.Hypervisor, f.Firmware = false, true }, HypervisorOff, "bcdedit"},
		{"WSL is there already", VMPlatform, func(f *Facts) { f.Group = NotMember }, NotInGroup, "`belljar setup`"},
		{"an update hides no group", VMPlatform, func(f *Facts) { f.Group, f.RebootPending = NotMember, true }, NotInGroup, "`belljar setup`"},
		{"added a moment ago", VMPlatform, func(f *Facts) { f.Group = Added }, SignInPending, "Sign out"},
		{"unknown is not off", VMPlatform, func(f *Facts) { f.Features, f.FeaturesUnknown = nil, true }, FeatureUnknown, "`belljar setup`"},
		{"unknown hides no group", VMPlatform, func(f *Facts) { f.Features, f.FeaturesUnknown, f.Group = nil, true, NotMember }, NotInGroup, "`belljar setup`"},
		{"an administrator", VMPlatform, func(f *Facts) { f.Group, f.Elevated = NotMember, true }, "", ""},
	} {
		facts := ready()
		c.change(&facts)
		var got Obstacle
		if found := facts.Diagnose(c.feature); found != nil {
			got = *found
		}
		if got.Kind != c.want || !strings.Contains(got.Hint, c.remedy) || (got.Detail == "") != (c.want == "") {
			t.Errorf("%s: %+v", c.name, got)
		}
		if hint := WithoutQEMU(got.Hint); c.feature == VMPlatform && (strings.Contains(hint, "qemu") || (hint == "") != (c.want == "")) {
			t.Errorf("%s, for a Windows disk: %q", c.name, hint)
		}
	}
}

func TestTheServiceIsThePort(t *testing.T) {
	if want := fmt.Sprintf("%08x-facb-11e6-bd58-64006a7986d3", AgentPort); AgentService != want {
		t.Errorf("want %s", want)
	}
}

func TestOnlyALongPathIsRespelled(t *testing.T) {
	long := strings.Repeat(`\folder`, 40)
	for path, want := range map[string]string{
		"": "", `C:\a`: `C:\a`, `C:` + long: `\\?\C:` + long, `\\?\C:` + long: `\\?\C:` + long, `\\host` + long: `\\?\UNC\host` + long,
	} {
		if got := LongPath(path); got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
