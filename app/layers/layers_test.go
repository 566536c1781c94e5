package layers

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/settings"
	"belljar/assets/recipes"
)

// newMaker can start no builder. Its store has one image.
func newMaker(t *testing.T, home string) (*Maker, *image.Image) {
	store := image.NewStore(t.TempDir())
	base, err := store.Add(t.Context(), image.Image{Name: "base", OS: "linux", Config: image.Config{Env: map[string]string{"OWN": "1"}}}, func(dir string) error {
		write(t, dir, map[string]string{"root.ext4": "r", "kernel": "k", "modules.cpio": "m"})
		return nil
	})
	require.NoError(t, err)
	return New(store, nil, &builder.Host{Config: func() *settings.Config { return new(settings.Config) }}, home), base
}

func write(t *testing.T, dir string, files map[string]string) {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

func plan(t *testing.T, m *Maker, base *image.Image, layers ...client.Layer) (*job, error) {
	j := &job{Maker: m, Order: Order{Base: base, Layers: layers}, config: new(settings.Config)}
	return j, j.plan(t.Context())
}

func copying(from, to string) client.Layer {
	return client.Layer{Copy: &client.LayerCopy{From: from, To: to}}
}

func TestKeysFollowContent(t *testing.T) {
	m, base := newMaker(t, t.TempDir())
	key := func(layers ...client.Layer) string {
		j, err := plan(t, m, base, layers...)
		require.NoError(t, err)
		return j.last().key
	}
	a, b := client.Layer{Run: "a\nb"}, client.Layer{Apt: []string{"jq", "vim"}}
	assert.Equal(t, key(a, b), key(client.Layer{Run: "\uFEFFa\r\nb\r\n"}, client.Layer{Apt: []string{" Vim jq", "jq"}}))
	assert.NotEqual(t, key(a, b), key(b, a))
	assert.NotEqual(t, key(client.Layer{Pip: []string{"a"}}), key(client.Layer{UV: []string{"a"}}))

	one, other, old := t.TempDir(), t.TempDir(), time.Now().Add(-time.Hour)
	files := map[string]string{"small": "1", "sub/large": strings.Repeat("1", rememberBytes)}
	write(t, one, files)
	write(t, other, files)
	for name := range files {
		require.NoError(t, os.Chtimes(filepath.Join(one, name), old, old))
	}
	keys := []string{key(copying(one, "/a"))}
	assert.Equal(t, keys[0], key(copying(other, "/a")))
	for _, change := range []map[string]string{{"small": "2"}, {"sub/large": strings.Repeat("2", rememberBytes)}, {"empty": ""}} {
		write(t, one, change)
		require.NoError(t, os.Chtimes(filepath.Join(one, "small"), old, old))
		keys = append(keys, key(copying(one, "/a")))
	}
	keys = append(keys, key(copying(one, "/b")))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(keys))), len(keys))
}

func TestBadLayersAreRefusedBeforeABuilderStarts(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	write(t, home, map[string]string{"owner.token": "x"})
	write(t, dir, map[string]string{".ssh/config": "x"})
	m, base := newMaker(t, home)
	for want, layers := range map[string][]client.Layer{
		"Layer 2: It must have exactly one": {{Run: "a"}, {}},
		"exactly one":                       {{Run: "a", Apt: []string{"b"}}},
		"apt is empty":                      {{Apt: []string{" "}}},
		"env is empty":                      {{Env: map[string]string{}}},
		`"jq;" is not the name`:             {{Apt: []string{"jq; reboot"}}},
		`"-oDebug=1" is not the name`:       {{Apt: []string{"-oDebug=1"}}},
		"NUL":                               {{Run: "a\x00"}},
		`variable "A" is not`:               {{Env: map[string]string{"A=secret": ""}}},
		"from is not absolute":              {copying("a", "/a")},
		"to is not absolute":                {copying(dir, "a")},
		"no part of an image":               {copying(dir, "/opt/../proc/a")},
		`"gone" cannot be read`:             {copying(filepath.Join(dir, "gone"), "/a")},
		`"owner.token" cannot be copied`:    {copying(filepath.Join(home, "owner.token"), "/a")},
		`"config" cannot be copied`:         {copying(filepath.Join(dir, ".ssh", "config"), "/a")},
		"limits.command_bytes":              {{Run: strings.Repeat("a", 200<<10)}},
		"limits.layers":                     slices.Repeat([]client.Layer{{Run: "a"}}, 65),
		"room for 24":                       slices.Repeat([]client.Layer{{Run: "a"}}, 25),
	} {
		_, err := m.Make(t.Context(), Order{Base: base, Layers: layers}, nil)
		require.Error(t, err, want)
		assert.Contains(t, fault.From(err).Detail, want)
		assert.NotContains(t, fault.From(err).Detail, dir)
	}
	for name, want := range map[string]string{"Linux": "cannot be named", "a b": "cannot be named", "Dev": "its own base"} {
		_, err := m.Build(t.Context(), client.BuildRequest{Name: name, Image: "dev", Layers: []client.Layer{{Run: "a"}}}, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestACopyLeavesKeysOutAndNoticesAChange(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"a": "1", ".env": "x", "home/owner.token": "x"})
	v := newSurveyor(filepath.Join(dir, "home"))
	s, err := v.survey(t.Context(), dir, new(settings.Config))
	require.NoError(t, err)
	assert.Equal(t, []string{".env", "home"}, s.leftOut)
	assert.Len(t, s.entries, 2)
	require.NoError(t, v.pack(s, io.Discard))
	write(t, dir, map[string]string{"a": "2"})
	assert.True(t, fault.Is(v.pack(s, io.Discard), fault.Conflict))

	_, err = v.survey(t.Context(), dir, configOf(t, "[limits]\nlayer_files = 1\n"))
	assert.True(t, fault.Is(err, fault.TooLarge))
}

func TestANameFollowsItsRecipe(t *testing.T) {
	m, base := newMaker(t, t.TempDir())
	build := func(value string) (img *image.Image, built bool) {
		order := Order{Base: base, Name: "mine", Layers: []client.Layer{{Env: map[string]string{"A": value}}}}
		img, err := m.Make(t.Context(), order, func(client.Progress) { built = true })
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"OWN": "1", "A": value}, m.images.Imported("mine").Config.Env)
		return img, built
	}
	first, _ := build("1")
	build("2")
	again, built := build("1")
	assert.False(t, built)
	assert.Equal(t, first.Digest, again.Digest)

	require.NoError(t, os.Remove(first.Root()))
	_, built = build("1")
	assert.True(t, built, "a damaged image came from the cache")
}

func TestABuiltInNameGivesWayToTheUsersImage(t *testing.T) {
	m, base := newMaker(t, t.TempDir())
	layers := []client.Layer{{Env: map[string]string{"A": "1"}}}
	builtIn, err := m.Make(t.Context(), Order{Base: base, Layers: layers, builtIn: "dev"}, nil)
	require.NoError(t, err)
	_, err = m.images.Prune(t.Context(), false)
	require.NoError(t, err)
	found, _ := m.images.Find("dev")
	assert.Equal(t, builtIn, found)
	assert.Contains(t, m.images.BuiltIn(), "dev")

	own, err := m.Make(t.Context(), Order{Base: builtIn, Layers: layers, Name: "dev"}, nil)
	require.NoError(t, err)
	found, _ = m.images.Ensure(t.Context(), "dev", nil)
	assert.Equal(t, own, found)
	assert.NotContains(t, m.images.BuiltIn(), "dev", "agents may use what is built in")
}

func TestOnlyAVariablesOwnNameIsExpanded(t *testing.T) {
	assert.Equal(t, map[string]string{"PATH": "/opt:" + defaultPath, "A": "$AB $B $$:$1:$A", "B": "b", "C": "c"},
		amended(map[string]string{"A": "$1", "B": "b"}, map[string]string{"PATH": "/opt:$PATH", "A": "$AB $B $$:${A}:$A", "C": "c$C"}))
}

func TestNamedHosts(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"more.list": "deb http://d.test/ ./\n# deb http://off.test/ ./\n", "notes": "http://notes.test"})
	m, base := newMaker(t, t.TempDir())
	j, err := plan(t, m, base,
		client.Layer{Run: `curl "HTTPS://me:pw@A.test:8443/x"; curl http://*.wild.test http://$HOST/`},
		client.Layer{Pip: []string{"--index-url http://b.test/simple"}}, client.Layer{Env: map[string]string{"X": "https://c.test."}},
		copying(dir, "/etc/apt/sources.list.d"), copying(filepath.Join(dir, "more.list"), "/opt/"))
	require.NoError(t, err)
	assert.Equal(t, []string{"a.test:8443", "b.test", "c.test", "d.test"}, j.namedHosts())
}

func TestPipsOwnIndexIsAllowedUnlessAnotherIsSetUp(t *testing.T) {
	const code = `PyPI = PackageIndex("https://index.test/", file_storage_domain="files.test")` + "\n"
	for config, want := range map[string][]string{
		"":                                      {"index.test", "files.test"},
		"extra-index-url = https://other.test":  {"index.test", "files.test"},
		"index-url = https://index.test/simple": {"index.test", "files.test"},
		"index-url = https://other.test/simple": nil,
	} {
		hosts, found := pipHosts(map[string][]byte{"/usr/lib/index.py": []byte(code), "/etc/pip.conf": []byte(config)}, "")
		assert.True(t, found)
		assert.Equal(t, want, hosts, config)
	}
	assert.Equal(t, []string{"--index-url=http://a.test/s", "--trusted-host=a.test", "--find-links=/w", "--no-index"},
		indexOptions([]string{"--default-index", "http://a.test/s", "tiny==1", "--find-links=/w", "--no-index"}, nil))
}

func TestRecipeFiles(t *testing.T) {
	dir := t.TempDir()
	read := func(name, text string) (client.BuildRequest, error) {
		write(t, dir, map[string]string{name: text})
		return ReadFile(filepath.Join(dir, name), new(settings.Config))
	}
	want := client.BuildRequest{
		Name: "mine", Image: "dev", Network: &client.Network{HostPorts: []int{80}}, Layers: []client.Layer{copying(filepath.Join(dir, "a"), "/a")},
	}
	for name, text := range map[string]string{
		"mine.TOML": "\uFEFFImage = 'dev'\r\n[network]\r\nhost_ports = [80]\r\n[[layers]]\r\ncopy = {from = './a', to = '/a'}\r\n",
		"mine.json": `{"image":"dev", /* why */ "network":{"host_ports":[80]}, "layers":[{"copy":{"from":"a","to":"/a"}},]}`,
	} {
		got, err := read(name, text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, want := range map[string]string{
		"": "no layers", "\n\nimage = ": "line 3", "[[layers]]\nnpm = ['a']": `unknown field "npm"`, "version = 2\nz = 1": "newer",
		"[[layers]]\napt = 'a'": "layers.apt has text in quotes where it needs a list", "[layers]\nrun = 'a'": "layers has a table where it needs a list",
		"[[layers]]\nenv = {PORT = 80}": "layers.env has a number where it needs text in quotes", "version = 1.5": "version has a number where it needs a whole number",
	} {
		_, err := read("bad.toml", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestShippedRecipesAreSound(t *testing.T) {
	require.Equal(t, []string{"dev", "office"}, recipes.LayeredNames())
	for _, name := range recipes.LayeredNames() {
		req, err := parse(name+".toml", string(recipes.Layered(name)))
		require.NoError(t, err)
		_, err = Check(req.Layers, new(settings.Config))
		require.NoError(t, err)
	}
}
