package installer

import (
	"os/exec"
	"testing"
)

func TestVersionsSortAsTheHistoryDoes(t *testing.T) {
	_, noDpkg := exec.LookPath("dpkg")
	previous := "0"
	for _, want := range []Version{
		{"f746a17", [4]uint16{0, 0, 0, 9}, "0.0.0+9.f746a17"},
		{"1234567", [4]uint16{0, 0, 0, 10}, "0.0.0+10.1234567"},
		{"1234567-dirty.99", [4]uint16{0, 0, 0, 10}, "0.0.0+10.1234567.dirty.99"},
		{"v1.2.0-rc.1", [4]uint16{1, 2, 0, 11}, "1.2.0~rc.1"},
		{"v1.2.0-rc.1-2-gabc1234", [4]uint16{1, 2, 0, 13}, "1.2.0~rc.1+13.2.gabc1234"},
		{"v1.2.0", [4]uint16{1, 2, 0, 14}, "1.2.0"},
		{"v1.2.0-dirty", [4]uint16{1, 2, 0, 14}, "1.2.0+14.dirty"},
		{"v1.2.0-1-g0000001-dirty.7", [4]uint16{1, 2, 0, 15}, "1.2.0+15.1.g0000001.dirty.7"},
		{"1.10.0", [4]uint16{1, 10, 0, 16}, "1.10.0"},
	} {
		if got, err := ParseVersion(want.Name, want.Numbers[3]); got != want || err != nil {
			t.Errorf("want %v, got %v, %v", want, got, err)
		}
		if noDpkg == nil && exec.Command("dpkg", "--compare-versions", previous, "lt", want.Debian).Run() != nil {
			t.Errorf("to dpkg, %s is no upgrade of %s", want.Debian, previous)
		}
		previous = want.Debian
	}
}

func TestVersionsThatCannotBePackaged(t *testing.T) {
	for _, name := range []string{"", "release/1.2.3", `v1"`, "v1.2.3 $X", "-x", "v1.65536.0"} {
		if got, err := ParseVersion(name, 1); err == nil {
			t.Errorf("%q became %v", name, got)
		}
	}
}
