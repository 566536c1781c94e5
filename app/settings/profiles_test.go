package settings

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/app/client"
)

// layouts say the same in the ways that TOML has.
var layouts = map[string]string{
	"dotted keys": `# c1
[profiles.My-Work] # c2
Agents = true # c3
network.default = "ask"
network.allow = [ # c4
  "a.test", # c5
  # c6
  "b.test" # c7
]
network.hosts = { "a.test:80" = "127.0.0.1:1" }
folders = [{ path = 'C:\Steuer ü', read_only = true }]

[default] # c8
cpus = 3
`,
	"tables": `[profiles.my-work.network] # c1
default = "ask"
allow = ["a.test", "b.test"] # c2
[ profiles.my-work.network.hosts ] # c3
"a.test:80" = "127.0.0.1:1" # c4
[default]
cpus = 3
[profiles.my-work]
agents = true
[[profiles.my-work.folders]] # c5
path = 'C:\Steuer ü'
read_only = true`,
	"inline": `default.cpus = 3
[profiles] # c1
my-work = { agents = true, folders = [{ path = 'C:\Steuer ü', read_only = true }], network = { default = "ask", allow = ["a.test", "b.test",], hosts = { "a.test:80" = "127.0.0.1:1" } } } # c2
`,
}

func sameProfile(a, b client.Profile) bool {
	return slices.EqualFunc(fieldsOf(&a), fieldsOf(&b), func(a, b profileField) bool { return sameValue(a.value, b.value) })
}

func TestProfilesAreReadInEveryLayout(t *testing.T) {
	want := client.Profile{
		Agents: true, Folders: []client.Folder{{Path: `C:\Steuer ü`, ReadOnly: true}},
		Network: client.Network{Default: "ask", Allow: []string{"a.test", "b.test"}, Hosts: map[string]string{"a.test:80": "127.0.0.1:1"}},
	}
	for name, text := range layouts {
		config, err := parseConfig(text)
		if err != nil {
			t.Fatal(name, err)
		}
		if got, _ := config.Profile(" MY-WORK"); got.Name != "my-work" || got.BuiltIn || !sameProfile(got, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheFileChangesOnlyWhatItNamesOfABuiltInProfile(t *testing.T) {
	config, err := parseConfig("[profiles.ask]\nnetwork.allow = ['a.test']\n[profiles.offline]\nagents = false")
	if err != nil {
		t.Fatal(err)
	}
	all := config.Profiles()
	if ask := all[1]; len(all) != 3 || all[0].Agents || !ask.Agents || !ask.BuiltIn || ask.Network.Default != "ask" || len(ask.Network.Allow) != 1 {
		t.Errorf("%+v", all)
	}
}

func TestAMistakeInAProfileBreaksTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"[profiles.w]\nnetwork.denny = ['a.test']":                   "line 2: profiles.w.network.denny is unknown",
		"[profiles.w]\ndeny = ['a.test']":                            "line 2: profiles.w.deny is unknown",
		"[profiles.w.network]\nDeny = ['a.test']\ndeny = []":         "set twice",
		"[profiles.w]\nnetwork.deny = 'a.test'":                      "line 2: profiles.w.network.deny must be a list",
		"[profiles.w]\nagents = 'no'":                                "must be true or false",
		"[profiles.w]\nfolders = [{ path = '/x', readonly = true }]": "line 2: profiles.w.folders must be",
		"[profiles.w]\n[profiles.W]":                                 "one table",
		"[[profiles.w]]\nagents = true":                              "one table",
		"profiles = 1":                                               "one table",
		"\n[profiles.'a b']":                                         "line 2: A profile cannot be named",
		"[profile.w]\nagents = true":                                 "no setting",
	} {
		if _, err := parseConfig(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func TestEditsOfAProfileKeepTheRestOfTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	word := rapid.SampledFrom([]string{"a.test", "b.test", "GET c.test/#]'\"", "ü\n"})
	texts := []string{"[default]\ncpus = 3", layouts["dotted keys"], layouts["tables"], layouts["inline"], strings.ReplaceAll(layouts["dotted keys"], "\n", "\r\n")}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(texts).Draw(t, "text")
		check := func(err error) *Config {
			data, _ := os.ReadFile(path)
			config, loadErr := Load(path)
			if err != nil || loadErr != nil || DefaultCPUs.In(config) != 3 {
				t.Fatalf("%v, %v:\n%s", err, loadErr, data)
			}
			for _, comment := range regexp.MustCompile(`# c\d`).FindAllString(text, -1) {
				// Those inside a list go with the profile.
				if _, exists := config.Profile("my-work"); exists && !strings.Contains(string(data), comment) {
					t.Fatalf("%s is lost:\n%s", comment, data)
				}
			}
			return config
		}
		check(os.WriteFile(path, []byte(text), 0o600))
		for range 2 {
			want := client.Profile{Agents: rapid.Bool().Draw(t, "agents"), Secrets: rapid.SliceOfN(word, 0, 2).Draw(t, "secrets"), Network: client.Network{
				Allow: rapid.SliceOfN(word, 0, 3).Draw(t, "allow"), Hosts: rapid.MapOfN(word, word, 0, 2).Draw(t, "hosts"),
				HostPorts: rapid.SliceOfN(rapid.IntRange(1, 9), 0, 2).Draw(t, "ports"),
			}}
			for _, name := range rapid.SliceOfN(word, 0, 2).Draw(t, "folders") {
				want.Folders = append(want.Folders, client.Folder{Path: name, Hide: want.Secrets})
			}
			config := check(EditProfile(path, "My-Work", func(p *client.Profile, _ bool) error { *p = want; return nil }))
			if got, ok := config.Profile("my-work"); !ok || !sameProfile(got, want) {
				t.Fatalf("%+v, want %+v", got, want)
			}
		}
		if _, ok := check(DeleteProfile(path, "my-work")).Profile("my-work"); ok {
			t.Fatal("it is still there")
		}
	})
}

func TestARuleIsAddedInTheStyleOfItsList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	text := layouts["dotted keys"]
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	err := EditProfile(path, "my-work", func(p *client.Profile, _ bool) error {
		p.Network.Allow = append(slices.Clone(p.Network.Allow), "c.test:443")
		return nil
	})
	if got, want := content(t, path), strings.Replace(text, "\" # c7\n", "\", # c7\n  'c.test:443',\n", 1); err != nil || got != want {
		t.Errorf("%v:\n%s", err, got)
	}
}

func TestAProxyAsTyped(t *testing.T) {
	for raw, want := range map[string]any{
		"NONE": "none", "proxy.test:3128": "http://proxy.test:3128", "HTTP://me:pw@proxy.test/": "http://me:pw@proxy.test",
		"nonne": nil, "ftp://me:hunter2@proxy.test": nil,
	} {
		if got, err := UpstreamProxy.Parse(raw); got != want || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v, %v", raw, got, err)
		}
	}
}

func TestAProxysPasswordIsNotShown(t *testing.T) {
	for value, want := range map[string]string{
		"none": "none", "http://me:hunter2@proxy.test:3128": "http://me:xxxxx@proxy.test:3128", "socks5://hunter2@proxy.test": "socks5://xxxxx@proxy.test",
	} {
		c := new(Config).With(UpstreamProxy.Setting, value)
		got, err := c.Get(UpstreamProxy.Key)
		if err != nil || got.Value != want || UpstreamProxy.In(c) != value {
			t.Errorf("%q is shown as %q and used as %q: %v", value, got.Value, UpstreamProxy.In(c), err)
		}
		for _, listed := range c.List() {
			if listed.Key == got.Key && listed != got {
				t.Errorf("%q is listed as %q", value, listed.Value)
			}
		}
	}
}
