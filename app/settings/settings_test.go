package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/fault"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	write(t, path, text)
	return path
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func load(t *testing.T, path string) *Config {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRequestThenEnvironmentThenFileThenBuiltIn(t *testing.T) {
	t.Setenv("BELLJAR_DEFAULT_CPUS", "3")
	t.Setenv("BELLJAR_DEFAULT_MEMORY_MB", " 3000 ")
	t.Setenv("BELLJAR_DEFAULT_DISK_GB", "")
	c := load(t, file(t, "[default]\ncpus = 4\nmemory_mb = 4000\ndisk_gb = 40\n"))
	got := c.Defaults(client.CreateRequest{CPUs: 1})
	if got.CPUs != 1 || got.MemoryMB != 3000 || got.DiskGB != 40 || *got.IdleS != 1800 || *got.Screen != (client.Screen{Width: 1280, Height: 800}) {
		t.Errorf("got %+v", got)
	}
	for key, source := range map[string]string{"default.cpus": FromEnvironment, "default.disk_gb": FromFile, "default.idle_s": BuiltIn} {
		if v, err := c.Get(key); err != nil || v.Source != source {
			t.Errorf("%s: got %+v, %v", key, v, err)
		}
	}
}

func TestNoDefaultExpiresAPersistentSandbox(t *testing.T) {
	c := load(t, file(t, "[default]\nidle_s = 60\nlifetime_s = 60\n"))
	if got := c.Defaults(client.CreateRequest{Persistent: new(true)}); *got.IdleS != 0 || *got.LifetimeS != 0 {
		t.Errorf("idle_s %d, lifetime_s %d", *got.IdleS, *got.LifetimeS)
	}
	if got := c.Defaults(client.CreateRequest{IdleS: new(0)}); *got.IdleS != 0 || *got.LifetimeS != 60 {
		t.Errorf("idle_s %d, lifetime_s %d", *got.IdleS, *got.LifetimeS)
	}
}

func TestAClientPassesOnEveryVariable(t *testing.T) {
	if got := load(t, file(t, "default.cpus = 4")).Overrides(client.CreateRequest{}); !reflect.DeepEqual(got, client.CreateRequest{}) {
		t.Errorf("with none set, got %+v", got)
	}
	for _, s := range All() {
		if s.Variable() == "" {
			continue
		}
		other := map[string]any{"int": 777, "bool": true, "string": ExpireSuspend}[fmt.Sprintf("%T", s.Default)]
		caller, daemon := &Config{environment: map[*Setting]any{s: other}}, &Config{}
		want := caller.Defaults(client.CreateRequest{})
		if got := daemon.Defaults(caller.Overrides(client.CreateRequest{})); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", s.Variable(), got, want)
		}
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	t.Setenv("BELLJAR_DEFAULT_CPUS", "many")
	if _, err := Load(file(t, "")); err == nil || !strings.Contains(err.Error(), "BELLJAR_DEFAULT_CPUS must be a whole number") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "require_hardware_isolation = true\naccelerator = \"kvm\"\n[default]\nmemory_mb = 4096\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := load(t, file(t, clean)).List()
	for name, text := range map[string]string{
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":         utf16,
		"no last break":  strings.TrimSpace(clean),
		"case and space": "  Require-Hardware-Isolation=\"Yes\"\t\nACCELERATOR = ' KVM '\n[ Default ]\nMemory_MB = \"4096\" # é\n",
		"dotted":         "version = 1\nrequire_hardware_isolation = true\naccelerator = 'kvm'\ndefault.memory_mb = 4_096\n",
		"inline":         "require_hardware_isolation = true\naccelerator = 'kvm'\ndefault = { memory_mb = 4096 }\n",
	} {
		if got, err := Load(file(t, text)); err != nil || !reflect.DeepEqual(got.List(), want) {
			t.Errorf("%s: differs, or %v", name, err)
		}
	}
}

func TestABrokenFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n\naccelerator = kvm\n":                        "line 3: This is not TOML",
		"# a\r\nrequire_hardware_isolaton = true\r\n":    `line 2: There is no setting "require_hardware_isolaton"`,
		"[limits]\nrequire_hardware_isolation = true\n":  "above the first [table]",
		"require_hardware_isolation = \"maybe\"\n":       "line 1: require_hardware_isolation must be true or false",
		"[default]\ncpus = 0\n":                          "line 2: default.cpus must be a whole number from 1",
		"[default]\ncpus = 2.5\n":                        "line 2: default.cpus must be a whole number",
		"accelerator = [\"kvm\"]\n":                      "line 1: accelerator must be a name",
		"[default]\ncpus = 1\nCPUS = 2\n":                "line 3: default.cpus is set twice",
		"[default]\ncpus = 1\n[default]\n":               "line 3: This is not TOML",
		"version = 2\nsomething = \"from the future\"\n": "line 1: Version 2 is for a newer Belljar",
	} {
		_, err := Load(file(t, text))
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error()+fault.From(err).Hint, want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAnEditAppliesAtOnceAndABrokenOneLoosensNothing(t *testing.T) {
	path := file(t, "[limits]\ncpus = 4\n")
	source, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		text   string
		cpus   int
		broken bool
	}{{"[limits]\ncpus = 3\n", 3, false}, {"[limits\ncpus = 9\n", 3, true}, {"[limits]\ncpus = 3\n", 3, false}, {"", 64, false}} {
		write(t, path, step.text)
		if c, err := source.Current(); CPUs.In(c) != step.cpus || (err != nil) != step.broken {
			t.Errorf("%q: got %d, %v", step.text, CPUs.In(c), err)
		}
	}
}

func TestEditsKeepTheRest(t *testing.T) {
	for _, c := range []struct{ before, key, value, after string }{
		{"", "default.cpus", "4", "version = 1\n\n[default]\ncpus = 4\n"},
		{"", "Accelerator", " TCG ", "version = 1\naccelerator = \"tcg\"\n"},
		{"# mine\n[default]\n  CPUS=2 # fast\n", "default.cpus", "4", "# mine\n[default]\n  CPUS=4 # fast\n"},
		{"[default]\r\ncpus = 2\r\n\r\n# caps\r\n[limits]", "default.disk_gb", "9", "[default]\r\ncpus = 2\r\ndisk_gb = 9\r\n\r\n# caps\r\n[limits]"},
		{"[limits] # caps", "limits.cpus", "9", "[limits] # caps\ncpus = 9\n"},
		{"[limits]\ncpus = 2\n", "require_hardware_isolation", "yes", "require_hardware_isolation = true\n[limits]\ncpus = 2\n"},
		{"default.cpus = 2\n", "default.disk_gb", "9", "default.cpus = 2\ndefault.disk_gb = 9\n"},
		{"default = { cpus = 2 }\n", "default.disk_gb", "9", "default = { cpus = 2, disk_gb = 9 }\n"},
		{"[default]\ncpus = 'lots'\n", "default.cpus", "4", "[default]\ncpus = 4\n"},
		{"# a\n[default]\n  cpus = 2\ndisk_gb = 9\n", "default.cpus", "", "# a\n[default]\ndisk_gb = 9\n"},
		{"accelerator = 'kvm' # why\n", "accelerator", "", "# why\n"},
		{"default = { cpus = 2, disk_gb = 9 }\n", "default.disk_gb", "", "default = { cpus = 2 }\n"},
		{"tpyo = 1\n", "tpyo", "", ""},
	} {
		path := file(t, c.before)
		var err error
		if c.value == "" {
			err = Unset(path, c.key)
		} else {
			err = Set(path, c.key, c.value)
		}
		if got := content(t, path); err != nil || got != c.after {
			t.Errorf("%q, %s=%s: got %q, %v; want %q", c.before, c.key, c.value, got, err, c.after)
		}
	}
}

func TestARefusedEditChangesNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"version = 2\n", "default.cpus", "4"},
		{"[default\n", "default.cpus", "4"},
		{"# mine\n", "cpu", "4"},
		{"# mine\n", "default.cpus", "-1"},
		{"# mine\n", "accelerator", "a\nb = 1"},
		{"default = {}\n", "default.cpus", "4"},
	} {
		path := file(t, c[0])
		if err := Set(path, c[1], c[2]); !fault.Is(err, fault.Invalid) || content(t, path) != c[0] {
			t.Errorf("%q: got %v and %q", c, err, content(t, path))
		}
	}
}

func TestEditsAtOnceAreAllKeptAndALinkStaysALink(t *testing.T) {
	target, link := file(t, ""), filepath.Join(t.TempDir(), "config.toml")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	var editors sync.WaitGroup
	for _, l := range Limits[:8] {
		editors.Go(func() {
			if err := Set(link, l.Key, "7"); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	for _, l := range Limits[:8] {
		if got := l.In(load(t, target)); got != 7 {
			t.Errorf("%s is %d", l.Key, got)
		}
	}
}

func TestAnyRunOfEditsReadsBackAndKeepsComments(t *testing.T) {
	options := []Option[int]{BootTimeoutS, HangTimeoutS, DefaultCPUs, DefaultDiskGB, DiskPercent, CPUs.Option}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"# keep", "# keep\r\n[limits]\r\n", "default.idle_s = 5 # keep", "default = {idle_s = 5} # keep\n"}).Draw(t, "file")
		want := map[string]int{}
		for range rapid.IntRange(1, 12).Draw(t, "edits") {
			d, err := parseDocument(text)
			if err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			key, n := rapid.SampledFrom(options).Draw(t, "option").Key, rapid.IntRange(0, 9).Draw(t, "value")
			if want[key] = n; n > 0 {
				text = d.set(key, fmt.Sprint(n))
			} else if e, ok := d.find(key); ok {
				text = d.without(e)
			}
		}
		c, err := parseConfig(text)
		if err != nil || !strings.Contains(text, "# keep") {
			t.Fatalf("%q: %v", text, err)
		}
		for _, o := range options {
			if got, _ := c.file[o.Setting].(int); got != want[o.Key] {
				t.Fatalf("%q: %s is %d, want %d", text, o.Key, got, want[o.Key])
			}
		}
	})
}

func FuzzParseConfig(f *testing.F) {
	f.Add("require_hardware_isolation = true\n[default]\ncpus = 4 # x\n")
	f.Add("limits = { cpus = 1, 'a.b' = [1, {c = 2}] }\n[[x]]\n\"\" = 1979-05-27")
	f.Add("default = {\n  # comment\n  cpus = 1,\n}")
	f.Fuzz(func(t *testing.T, text string) {
		before, err := parseConfig(text)
		if err != nil {
			return
		}
		d, _ := parseDocument(text)
		after, err := parseConfig(d.set(CPUs.Key, "5"))
		if err == nil && !reflect.DeepEqual(after.file, before.With(CPUs.Setting, 5).file) {
			t.Errorf("setting one key changed %v to %v", before.file, after.file)
		}
	})
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual := content(t, "../../docs/settings.md")
	for _, s := range All() {
		if row := fmt.Sprintf("| `%s` | `%v` | %s |\n", s.Key, s.Default, s.Meaning); !strings.Contains(manual, row) {
			t.Errorf("docs/settings.md lacks the row\n%s", row)
		}
		if _, err := s.Parse(fmt.Sprint(s.Default)); err != nil {
			t.Error(err)
		}
	}
	if rows := len(regexp.MustCompile("(?m)^\\| `[a-z]").FindAllString(manual, -1)); rows != len(All()) {
		t.Errorf("docs/settings.md has %d settings, and there are %d", rows, len(All()))
	}
}
