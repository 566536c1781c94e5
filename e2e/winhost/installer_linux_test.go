//go:build guest && amd64

package winhost

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tc-hib/winres"
	"github.com/tc-hib/winres/version"

	"belljar/e2e/rig"
	"belljar/e2e/wine"
	"belljar/packaging/installer"
)

const (
	userFolder   = "users/user/"
	programs     = userFolder + "AppData/Local/Programs/Belljar"
	dataFolder   = userFolder + "AppData/Local/belljar"
	startMenu    = userFolder + "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Belljar.lnk"
	uninstallKey = `HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\Belljar`
)

func (c computer) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, wine.Program, args...)
	cmd.Env, cmd.Dir = wine.Env(c.prefix), c.path()
	return cmd
}

// windows runs a program as the user would, with the standard home.
func (c computer) windows(t *testing.T, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	cmd := c.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = output, output
	err = cmd.Run()
	return read(t, output.Name()), err
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// makeInstaller packs the real belljar.exe, and signs with a certificate of its own making.
func (c computer) makeInstaller(t *testing.T) (setup, certificate string) {
	dir := t.TempDir()
	openssl := exec.Command("sh", "-ec", `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=Test \
		-addext extendedKeyUsage=codeSigning -keyout key.pem -out certificate.pem
		openssl pkcs12 -export -inkey key.pem -in certificate.pem -passout 'pass:two $words' -out 'my key.p12'`)
	openssl.Dir = dir
	must(t, openssl.Run())
	t.Setenv("WINDOWS_CERTIFICATE", filepath.Join(dir, "my key.p12"))
	t.Setenv("WINDOWS_CERTIFICATE_PASSWORD", "two $words")
	t.Setenv("WINDOWS_TIMESTAMP_URL", "")

	v, err := installer.ParseVersion("v1.2.3", 45)
	must(t, err)
	r := installer.Release{Version: v, Arch: "amd64", Checkout: "../..", Programs: dir, Image: dir + "/belljar-image-linux-amd64.x", Out: dir + "/Zoë's $dist"}
	must(t, wine.Build(t.Context(), "./testdata/tray", dir+"/belljar-tray.exe", "-ldflags=-s -w -H=windowsgui"))
	must(t, errors.Join(os.WriteFile(r.Image, []byte("image"), 0o600), os.Symlink(c.path("belljar.exe"), dir+"/belljar.exe")))
	for _, name := range []string{"belljar-task.exe", "belljar-guest-windows-amd64.exe", "belljar-guest-linux-amd64"} {
		must(t, os.Symlink("belljar-tray.exe", filepath.Join(dir, name)))
	}
	made, err := r.Make(t.Context(), installer.Windows)
	must(t, err)
	must(t, os.Rename(made[0], c.path("belljar-setup.exe")))
	return c.path("belljar-setup.exe"), filepath.Join(dir, "certificate.pem")
}

func checkProgram(t *testing.T, path, certificate string) {
	if output, err := exec.Command("osslsigncode", "verify", "-CAfile", certificate, "-in", path).CombinedOutput(); err != nil {
		t.Errorf("the signature of %s: %s", path, output)
	}
	resources, err := winres.LoadFromEXE(strings.NewReader(read(t, path)))
	must(t, err)
	found := map[winres.Identifier][]byte{}
	resources.Walk(func(kind, _ winres.Identifier, _ uint16, data []byte) bool {
		found[kind] = data
		return true
	})
	info, err := version.FromBytes(found[winres.RT_VERSION])
	must(t, err)
	if info.FileVersion != [4]uint16{1, 2, 3, 45} || info.Table().GetMainTranslation()[version.ProductVersion] != "v1.2.3" ||
		found[winres.RT_GROUP_ICON] == nil || !bytes.Contains(found[winres.RT_MANIFEST], []byte(`level="asInvoker"`)) {
		t.Errorf("%s lacks its version, icon or manifest: %+v\n%s", path, info, found[winres.RT_MANIFEST])
	}
}

func (c computer) installs(t *testing.T) {
	setup, certificate := c.makeInstaller(t)
	do := func(args ...string) string {
		output, err := c.windows(t, args...)
		require.NoError(t, err, "%q: %s", args, output)
		return output
	}
	awaitTrays := func(started int) {
		rig.Eventually(t, 10*time.Second, func() error {
			if lines, _ := os.ReadFile(c.path("trays")); bytes.Count(lines, []byte("\n")) != started {
				return errors.New("the tray has not started")
			}
			return nil
		})
	}
	// The uninstaller goes on in a copy of itself, and its key goes last.
	uninstall := func(args ...string) {
		do(append([]string{c.path(programs, "uninstall.exe"), "/S"}, args...)...)
		rig.Eventually(t, 30*time.Second, func() error {
			if _, err := c.windows(t, "reg", "query", uninstallKey); err == nil {
				return errors.New("it is still listed")
			}
			return nil
		})
		require.NoDirExists(t, c.path(programs))
		require.NoFileExists(t, c.path(startMenu))
	}
	belljar, claude := c.path(programs, "belljar.exe"), c.path(userFolder, "AppData/Roaming/Claude/claude_desktop_config.json")

	do(setup, "/S")
	for _, path := range []string{setup, belljar, c.path(programs, "belljar-tray.exe"), c.path(programs, "uninstall.exe")} {
		checkProgram(t, path, certificate)
	}
	sums := exec.Command("sha256sum", "--check", "SHA256SUMS")
	sums.Dir = c.path(programs)
	checked, err := sums.Output()
	must(t, err)
	for _, name := range []string{"belljar-image-linux-amd64.x", "belljar-guest-linux-amd64", "belljar-guest-windows-amd64.exe", "LICENSE.txt", "THIRD-PARTY.txt"} {
		require.Contains(t, string(checked), name)
	}
	if notices := read(t, c.path(programs, "THIRD-PARTY.txt")); !strings.Contains(notices, "\ngithub.com/spf13/pflag v") || !strings.Contains(notices, "Alex Ogier") {
		t.Error("the licence of a module in belljar.exe is missing")
	}
	require.Contains(t, read(t, c.path(startMenu)), `Belljar\belljar-tray.exe`)
	require.Regexp(t, `DisplayVersion +REG_SZ +v1.2.3`, do("reg", "query", uninstallKey))

	do(belljar, "config", "set", "default.memory_mb", "1234")
	do(belljar, "connect", "claude-desktop")
	require.Contains(t, read(t, claude), "belljar.exe")
	tray := c.command(t.Context(), c.path(programs, "belljar-tray.exe"))
	must(t, tray.Start())
	awaitTrays(1)

	// An upgrade replaces the programs and the tray under a daemon that goes on.
	daemon := read(t, c.path(dataFolder, "endpoint.json"))
	before, err := os.Stat(belljar)
	must(t, err)
	do(setup, "/S")
	awaitTrays(2)
	require.Error(t, tray.Wait())
	after, err := os.Stat(belljar)
	must(t, err)
	require.False(t, os.SameFile(before, after))
	require.Contains(t, do(belljar, "version"), "daemon")
	require.Equal(t, daemon, read(t, c.path(dataFolder, "endpoint.json")))

	uninstall()
	require.NoFileExists(t, c.path(dataFolder, "endpoint.json"))
	require.Contains(t, read(t, c.path(dataFolder, "config.toml")), "1234")
	left, _ := os.ReadFile(claude)
	require.NotContains(t, string(left), "belljar.exe")

	do(setup, "/S")
	uninstall("/DELETEDATA")
	require.NoDirExists(t, c.path(dataFolder))
}
