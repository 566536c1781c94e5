//go:build guest && amd64

// Package winhost runs the Windows belljar.exe under Wine, which has no
// hypervisor and enforces no ACL.
package winhost

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/selftest"
	"belljar/e2e/rig"
	"belljar/e2e/wine"
	"belljar/winsandbox/hcs/hcstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newerWindows takes the place of Wine's own Windows 10, which is too old for Belljar.
const newerWindows = `REGEDIT4

[HKEY_CURRENT_USER\Software\Wine]
"Version"=-

[HKEY_LOCAL_MACHINE\Software\Microsoft\Windows NT\CurrentVersion]
"CurrentMajorVersionNumber"=dword:0000000a
"CurrentMinorVersionNumber"=dword:00000000
"CurrentVersion"="10.0"
"CurrentBuild"="26100"
"CurrentBuildNumber"="26100"
"EditionID"="Core"
`

type computer struct {
	prefix string
	// home is below C:\, with slashes.
	home string
}

func (c computer) path(names ...string) string {
	return filepath.Join(append([]string{c.prefix, "drive_c"}, names...)...)
}

// run runs belljar.exe and decodes its answer.
func (c computer) run(t *testing.T, answer any, args ...string) (status int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// A file, as a pipe would stay open in Wine's own processes.
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	cmd := exec.CommandContext(ctx, wine.Program, append([]string{`C:\belljar.exe`, "--json"}, args...)...)
	cmd.Env = append(wine.Env(c.prefix), `BELLJAR_HOME=C:\`+strings.ReplaceAll(c.home, "/", `\`))
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.path(), output, output
	_ = cmd.Run()
	printed, err := os.ReadFile(output.Name())
	if err != nil || answer != nil && json.Unmarshal(printed, answer) != nil {
		t.Fatalf("belljar %q: %v: %s", args, cmd.ProcessState, printed)
	}
	return cmd.ProcessState.ExitCode()
}

func TestBelljarExe(t *testing.T) {
	c := computer{prefix: filepath.Join(t.TempDir(), "wine"), home: "Zoë's home/" + strings.Repeat("a-long-name/", 22) + "belljar"}
	must(t, wine.MakePrefix(t.Context(), c.prefix))
	t.Cleanup(func() {
		for _, action := range []string{"-k", "-w"} {
			stop := exec.Command(wine.Server, action)
			stop.Env = wine.Env(c.prefix)
			_ = stop.Run() // It may have ended by itself.
		}
	})
	must(t, os.WriteFile(c.path("newer.reg"), []byte(newerWindows), 0o600))
	upgrade := exec.CommandContext(t.Context(), wine.Program, "reg", "import", `C:\newer.reg`)
	upgrade.Env = wine.Env(c.prefix)
	must(t, upgrade.Run())
	must(t, wine.Build(t.Context(), "belljar/app/cmd/belljar", c.path("belljar.exe"), "-ldflags=-s -w"))
	t.Run("serves the API", c.serves)
	t.Run("sets up and undoes", c.setsUp)
	t.Run("imports a disk", c.imports)
	t.Run("reports the open questions", c.reports)
	t.Run("installs, upgrades and uninstalls", c.installs)
}

func (c computer) serves(t *testing.T) {
	// Wine turns an ACL into a mode, and adds the parent's entries even to a protected one.
	must(t, errors.Join(os.MkdirAll(c.path(c.home), 0o700), os.Chmod(c.path(c.home), 0o755)))
	// Under Wine everyone is an administrator, so this daemon has given that up.
	var doctor client.Doctor
	if status := c.run(t, &doctor, "doctor"); status != 1 || len(doctor.Runtimes) != 3 {
		log, _ := os.ReadFile(c.path(c.home, "start.log"))
		t.Fatalf("%d: %+v\n%s", status, doctor, log)
	}
	for _, r := range doctor.Runtimes {
		if t.Logf("%+v", r); r.Available || r.Detail == "" || r.Hint == "" {
			t.Errorf("%s needs a reason and a remedy", r.Name)
		}
	}

	if info, err := os.Stat(c.path(c.home)); err != nil || info.Mode()&0o007 != 0 {
		t.Errorf("the home is open to others: %v, %v", info.Mode(), err)
	}

	var endpoint struct{ URL string }
	recorded, endpointErr := os.ReadFile(c.path(c.home, "endpoint.json"))
	token, tokenErr := os.ReadFile(c.path(c.home, "owner.token"))
	must(t, errors.Join(endpointErr, tokenErr, json.Unmarshal(recorded, &endpoint)))
	owner := client.New(endpoint.URL, strings.TrimSpace(string(token)))
	defer owner.Close()
	if _, err := client.New(endpoint.URL, "wrong").List(t.Context()); !client.IsCode(err, client.CodeUnauthorized) {
		t.Errorf("with a wrong token: %v", err)
	}
	if _, err := owner.Create(t.Context(), client.CreateRequest{}); !client.IsCode(err, client.CodeUnavailable) || !strings.Contains(err.Error(), doctor.Runtimes[0].Hint) {
		t.Errorf("a create with no runtime: %v", err)
	}
	for _, name := range []string{"first", "second"} { // The second replaces a file.
		_, err := owner.CreateToken(t.Context(), client.TokenRequest{Name: name})
		must(t, err)
	}

	const value = "not-on-the-disk"
	secret, err := owner.SetSecret(t.Context(), "key", client.SecretRequest{Value: value, Hosts: []string{"a.test"}, Env: "KEY"})
	must(t, err)
	if stored, _ := os.ReadFile(c.path(c.home, "secrets.json")); secret.Store != client.StoreKeychain || strings.Contains(string(stored), value) {
		t.Errorf("Credential Manager was not used: %+v", secret)
	}

	var quit map[string]bool
	if c.run(t, &quit, "quit"); !quit["was_running"] {
		t.Error("the daemon was not found")
	}
	rig.Eventually(t, 10*time.Second, func() error {
		if _, err := os.Stat(c.path(c.home, "endpoint.json")); err == nil {
			return errors.New("endpoint.json is still there")
		}
		return nil
	})
}

// setsUp starts the real elevated process. Wine's dism.exe does nothing, and it has no winget.
// It lists no features either, so none is set-up's to turn off.
func (c computer) setsUp(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for _, step := range []struct {
		args   string
		status int
		want   string
	}{
		{"--runtime qemu --dry-run", 0, "Turn on the Windows feature Windows Hypervisor Platform"},
		{"--runtime qemu", 2, "--yes"},
		{"--undo --dry-run", 0, "has changed nothing"},
		{"--runtime qemu --yes", 1, "winget could not install QEMU"},
		{"--undo --dry-run", 0, `["Uninstall QEMU with winget."]`},
		{"--undo --yes", 0, "taken back"},
		{"--undo --dry-run", 0, "has changed nothing"},
	} {
		var answer json.RawMessage
		if status := c.run(t, &answer, strings.Fields("setup "+step.args)...); status != step.status || !strings.Contains(squeeze(string(answer)), squeeze(step.want)) {
			t.Errorf("%+v: %d, %s", step, status, answer)
		}
	}
}

func (c computer) imports(t *testing.T) {
	disk := make([]byte, 1<<20)
	copy(disk[512:], "EFI PART")
	must(t, os.WriteFile(c.path("raw"), disk, 0o600))
	must(t, hcstest.QemuImg("convert", "-O", "vhdx", c.path("raw"), c.path("Zoë.vhdx")))
	var imported json.RawMessage
	if status := c.run(t, &imported, "image", "import", "office", `C:\Zoë.vhdx`); status != 0 {
		t.Fatalf("%s", imported)
	}
	var list client.ImageList
	if c.run(t, &list, "image", "ls"); len(list.Images) != 1 || list.Images[0].Name != "office" {
		t.Errorf("%+v", list)
	}
	c.run(t, nil, "quit")
}

func (c computer) reports(t *testing.T) {
	var report selftest.Report
	if status := c.run(t, &report, "selftest"); status != 1 || report.OS != "windows" || report.Windows == nil || report.Windows.Build != 26100 || !report.Windows.Home() {
		t.Fatalf("%d: %+v", status, report)
	}
	t.Logf("%+v\n%+v", *report.Windows, report.Questions[len(report.Questions)-1])
	if !report.Windows.Elevated {
		t.Error("this Wine is not elevated, so giving that up has not been tested")
	}
	unexplained := func(q selftest.Question) bool { return len(q.Evidence) == 0 || q.Evidence[0] == "" }
	if saved, _ := os.ReadFile(c.path("belljar-selftest.json")); slices.ContainsFunc(report.Questions, unexplained) || strings.Contains(string(saved), "S-1-5-21") {
		t.Errorf("%s", saved)
	}
}
