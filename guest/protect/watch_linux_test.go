package protect

import "testing"

func TestOnlyARefusalIsReported(t *testing.T) {
	const start = `audit(1.5:7): arch=c000003e syscall=257 success=no `
	for rest, want := range map[string]string{
		`exit=-13 a0=ffffff9c uid=1000 comm="bash" exe="/usr/bin/bash" key="~/.bashrc"`: "~/.bashrc",
		`exit=-1 comm="mv" key="~/.cursor/"` + "\x00":                                   "~/.cursor/",
		`exit=-13 comm="key=" exe="/key=" key="/etc/profile"`:                           "/etc/profile",
		`exit=-17 comm="exit=-13" key="~/.cursor/"`:                                     "",
		`exit=-13 comm="bash" key=(null)`:                                               "",
	} {
		if got := refusedName(start + rest); got != want {
			t.Errorf("%s: got %q, want %q", rest, got, want)
		}
	}
}
