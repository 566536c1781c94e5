package selftest

import "testing"

func TestMask(t *testing.T) {
	hide := mask([]string{"/data/a,b/images", "/home/zoë", ""}, []string{"Laptop.lan", "zoë", ""})
	got := hide("open /data/a,,b/images/x and /home/zoë/y as ZOË on laptop.lan, not zoëtrope")
	if want := "open <folder>/x and <folder>/y as <name> on <name>, not zoëtrope"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
