package selftest

import "testing"

func TestMaskOnWindows(t *testing.T) {
	hide := mask([]string{`C:\Users\Zoë Ray`}, nil)
	got := hide(`{"Path":"C:\\Users\\Zoë Ray\\a"} C:\Users\ZOERAY~1\b O:S-1-5-21-1-22-333-1001D:(A;;FA;;;SY)`)
	if want := `{"Path":"<folder>\\a"} C:\Users\<name>\b O:<sid>D:(A;;FA;;;SY)`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestMask(t *testing.T) {
	hide := mask([]string{"/data/a,b/images", "/home/zoë", ""}, []string{"Laptop.lan", "zoë", ""})
	got := hide("open /data/a,,b/images/x and /home/zoë/y as ZOË on laptop.lan, not zoëtrope")
	if want := "open <folder>/x and <folder>/y as <name> on <name>, not zoëtrope"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
