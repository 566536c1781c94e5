package installer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"howett.net/plist"
)

// standIns is a release whose programs are all gofmt, and whose image is a few bytes.
func standIns(t *testing.T, arch string, programs ...string) Release {
	goroot, err := run(t.Context(), "", "go", "env", "GOROOT")
	require.NoError(t, err)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	version, err := ParseVersion("v1.2.3", 45)
	require.NoError(t, err)
	dir := t.TempDir()
	r := Release{version, arch, checkout, dir, filepath.Join(dir, "belljar-image-linux-"+arch+".x"), filepath.Join(dir, "Zoë's $dist")}
	require.NoError(t, os.WriteFile(r.Image, []byte("image"), 0o400))
	for _, name := range append(programs, "belljar", "belljar-tray", "belljar-task", r.linuxAgent()) {
		require.NoError(t, os.Symlink(strings.TrimSpace(goroot)+"/bin/gofmt", filepath.Join(dir, name)))
	}
	// What is installed must be readable by all, whoever built it.
	umask := syscall.Umask(0o077)
	t.Cleanup(func() { syscall.Umask(umask) })
	return r
}

// fakeTools puts scripts on the PATH, which keep what they see in the folder that is returned.
func fakeTools(t *testing.T, scripts map[string]string) tree {
	seen := tree(t.TempDir())
	for name, script := range scripts {
		text := "#!/bin/sh -e\necho " + name + ` "$@" | sed "s|/[^ ]*/Zo[^/]*/[^/]*/||g" >>"$SEEN/calls"` + "\nfor last; do :; done\n" + script
		require.NoError(t, seen.create("tools/"+name, 0o755, strings.NewReader(text)))
	}
	t.Setenv("SEEN", string(seen))
	t.Setenv("PATH", seen.path("tools")+":"+os.Getenv("PATH"))
	return seen
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func modes(t *testing.T, root tree) map[string]fs.FileMode {
	names, err := root.files()
	require.NoError(t, err)
	found := map[string]fs.FileMode{}
	for _, name := range names {
		info, err := os.Stat(root.path(name))
		require.NoError(t, err)
		found[name] = info.Mode()
	}
	return found
}

// checkSums has sha256sum check a list, which must name all the tree's other files.
func checkSums(t *testing.T, root tree, list string, except ...string) {
	names, err := root.files(append(except, list)...)
	require.NoError(t, err)
	t.Setenv("LC_ALL", "C")
	output, err := run(t.Context(), string(root), "sha256sum", "--check", "--strict", list)
	require.NoError(t, err)
	require.Equal(t, strings.Join(names, ": OK\n")+": OK\n", output)
}

func TestLinux(t *testing.T) {
	r := standIns(t, "amd64")
	seen := fakeTools(t, map[string]string{"nfpm": `cp nfpm.json prerm "$SEEN"; echo deb >"$last"`})
	made, err := r.Make(t.Context(), Linux)
	require.NoError(t, err)
	require.Equal(t, []string{r.Out + "/belljar-v1.2.3-linux-amd64.deb", r.Out + "/belljar-v1.2.3-linux-amd64.tar.gz"}, made)
	checkSums(t, tree(r.Out), sumsFile)

	require.NoError(t, exec.Command("tar", "-xpf", made[1], "-C", string(seen)).Run())
	prefix := tree(seen.path("belljar-v1.2.3-linux-amd64"))
	files := map[string]fs.FileMode{
		"bin/belljar": 0o755, "bin/belljar-tray": 0o755, "lib/belljar/belljar-task": 0o755, "lib/belljar/belljar-guest-linux-amd64": 0o755,
		"lib/belljar/belljar-image-linux-amd64.x": 0o644, "lib/belljar/SHA256SUMS": 0o644, "share/applications/belljar.desktop": 0o644,
		"share/doc/belljar/LICENSE.txt": 0o644, "share/doc/belljar/THIRD-PARTY.txt": 0o644, "share/doc/belljar/copyright": 0o644,
		"share/icons/hicolor/256x256/apps/belljar.png": 0o644, "share/icons/hicolor/scalable/apps/belljar.svg": 0o644,
	}
	require.Equal(t, files, modes(t, prefix))
	checkSums(t, prefix, "lib/belljar/SHA256SUMS")
	notices := read(t, prefix.path("share/doc/belljar/THIRD-PARTY.txt"))
	for _, want := range []string{"\nGo\n", "The Go Authors", "\n@novnc/novnc ", "vendor/pako/LICENSE", "Mozilla Public License"} {
		require.True(t, strings.Contains(notices, want), "the notices lack %q", want)
	}
	require.NotContains(t, notices, "esbuild")

	var config struct {
		Version, Arch string
		Depends       []string
		Recommends    []string
		Contents      []struct{ Dst string }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, seen.path("nfpm.json"))), &config))
	require.Equal(t, "1.2.3 amd64", config.Version+" "+config.Arch)
	require.Contains(t, config.Depends, "qemu-system-x86 (>= 1:7.2)")
	require.Contains(t, config.Recommends, "pkexec")
	var installed []string
	for _, file := range config.Contents {
		installed = append(installed, strings.TrimPrefix(file.Dst, "/usr/"))
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(files)), installed)
	said, err := run(t.Context(), "", "sh", seen.path("prerm"), "upgrade", "2")
	require.NoError(t, err)
	require.Empty(t, said)
}

func TestTheDebAsksForTheLibcThatItWasBuiltWith(t *testing.T) {
	// Every program built on Debian 12 or later starts with a call from version 2.34.
	needed, err := libcNeeded("/bin/ls")
	require.NoError(t, err)
	require.Regexp(t, `^libc6 \(>= 2\.(3[4-9]|[4-9]\d)\)$`, needed)
}

func TestAFailureLeavesNothing(t *testing.T) {
	r := standIns(t, runtime.GOARCH)
	fakeTools(t, map[string]string{"nfpm": `echo half >"$last"; echo no room >&2; exit 1`})
	_, err := r.Make(t.Context(), Linux)
	require.ErrorContains(t, err, "no room")
	require.NoError(t, os.Remove(filepath.Join(r.Programs, "belljar-task")))
	_, err = r.Make(t.Context(), Linux)
	require.ErrorContains(t, err, "belljar-task")
	r.Arch = "other"
	_, err = r.Make(t.Context(), Linux)
	require.ErrorContains(t, err, `must begin with "belljar-image-linux-other."`)
	require.Empty(t, modes(t, tree(r.Out)))
}

func TestCodeWithoutALicenceIsNotShipped(t *testing.T) {
	module := tree(t.TempDir())
	require.NoError(t, module.write("license.go", nil))
	require.NoError(t, module.write("testdata/LICENSE", nil))
	_, err := licencesIn(string(module))
	require.ErrorContains(t, err, "there is none")
}

// aMac stands for Apple's tools. Signing changes a program, as it does there.
func aMac(t *testing.T, identity, profile, verdict string) (Release, tree) {
	r := standIns(t, "arm64", "belljar-vz", "belljar-guest-darwin-arm64")
	t.Setenv("MACOS_IDENTITY", identity)
	t.Setenv("MACOS_NOTARY_PROFILE", profile)
	return r, fakeTools(t, map[string]string{
		"codesign": `[ "$1" != --verify ] || exit 0; [ -f "$last" ] || last=$last/Contents/MacOS/belljar-tray; echo signed >>"$last"`,
		"ditto":    `echo zip >"$last"`,
		"hdiutil":  `cp -a "$5" "$SEEN/volume"; echo dmg >"$last"`,
		"xcrun":    fmt.Sprintf(`echo '{"id":"7","status":"%s"}'`, verdict),
	})
}

func TestMacOS(t *testing.T) {
	r, seen := aMac(t, "Me", "stored", "Accepted")
	made, err := r.Make(t.Context(), MacOS)
	require.NoError(t, err)
	require.Equal(t, []string{r.Out + "/belljar-v1.2.3-macos-arm64.dmg"}, made)

	entitlements := filepath.Join(r.Checkout, "vzmac/cmd/belljar-vz/entitlements.plist")
	require.Equal(t, strings.NewReplacer("CODE", "volume/Belljar.app/Contents/MacOS", "SIGN", "--sign Me --timestamp --force",
		"DMG", "out/belljar-v1.2.3-macos-arm64.dmg", "ENTITLEMENTS", entitlements).Replace(
		`codesign --options runtime --identifier app.belljar.belljar SIGN CODE/belljar
codesign --options runtime --identifier app.belljar.belljar-task SIGN CODE/belljar-task
codesign --options runtime --identifier app.belljar.belljar-vz --entitlements ENTITLEMENTS SIGN CODE/belljar-vz
codesign --options runtime --identifier app.belljar.belljar-guest-darwin-arm64 SIGN CODE/belljar-guest-darwin-arm64
codesign --options runtime SIGN volume/Belljar.app
codesign --verify --deep --strict volume/Belljar.app
ditto -c -k --keepParent volume/Belljar.app Belljar.zip
xcrun notarytool submit Belljar.zip --keychain-profile stored --wait --output-format json
xcrun stapler staple volume/Belljar.app
hdiutil create -volname Belljar -srcfolder volume -fs HFS+ -format ULFO DMG
codesign --identifier app.belljar.dmg SIGN DMG
xcrun notarytool submit DMG --keychain-profile stored --wait --output-format json
xcrun stapler staple DMG
`), read(t, seen.path("calls")))
	require.Equal(t, map[string]any{"com.apple.security.virtualization": true}, readPlist(t, entitlements))

	link, err := os.Readlink(seen.path("volume/Applications"))
	require.NoError(t, err)
	require.Equal(t, "/Applications", link)
	app := tree(seen.path("volume/Belljar.app"))
	files := modes(t, tree(app.path("Contents")))
	require.Equal(t, map[string]fs.FileMode{
		"Info.plist": 0o644, "MacOS/belljar": 0o755, "MacOS/belljar-tray": 0o755, "MacOS/belljar-task": 0o755, "MacOS/belljar-vz": 0o755,
		"MacOS/belljar-guest-darwin-arm64": 0o755, "Resources/belljar-guest-linux-arm64": 0o755, "Resources/belljar-image-linux-arm64.x": 0o644,
		"Resources/belljar.icns": 0o644, "Resources/LICENSE.txt": 0o644, "Resources/THIRD-PARTY.txt": 0o644, "Resources/SHA256SUMS": 0o644,
	}, files)
	folder, err := os.Stat(string(app))
	require.NoError(t, err)
	require.Equal(t, fs.ModeDir|0o755, folder.Mode())
	checkSums(t, app, "Contents/Resources/SHA256SUMS", "Contents/MacOS/belljar-tray")

	info := readPlist(t, app.path("Contents/Info.plist"))
	require.Subset(t, info, map[string]any{
		"CFBundleIdentifier": "app.belljar", "CFBundlePackageType": "APPL", "CFBundleShortVersionString": "1.2.3", "CFBundleVersion": "45",
		"CFBundleExecutable": "belljar-tray", "LSMinimumSystemVersion": "14.0", "LSUIElement": true,
	})
	require.Contains(t, files, fmt.Sprint("Resources/", info["CFBundleIconFile"]))
}

func readPlist(t *testing.T, path string) (values map[string]any) {
	_, err := plist.Unmarshal([]byte(read(t, path)), &values)
	require.NoError(t, err)
	return values
}

func TestMacOSWithoutCredentialsIsSignedAdHoc(t *testing.T) {
	r, seen := aMac(t, "", "", "")
	_, err := r.Make(t.Context(), MacOS)
	require.NoError(t, err)
	calls := read(t, seen.path("calls"))
	require.Contains(t, calls, "entitlements.plist --sign - --force")
	require.NotRegexp(t, "xcrun|--timestamp", calls)
}

func TestMacOSThatCannotBeNotarisedIsNotMade(t *testing.T) {
	for identity, want := range map[string]string{"": "MACOS_IDENTITY", "Me": "notarytool log 7"} {
		r, _ := aMac(t, identity, "stored", "Invalid")
		_, err := r.Make(t.Context(), MacOS)
		require.ErrorContains(t, err, want)
		require.Empty(t, modes(t, tree(r.Out)))
	}
}
