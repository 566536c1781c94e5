package installer

import (
	"bytes"
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tc-hib/winres"
	"github.com/tc-hib/winres/version"

	"belljar/assets/icons"
)

var (
	//go:embed belljar.nsi
	nsisScript []byte
	//go:embed sign.sh
	signScript []byte
)

// Windows makes a per-user installer with NSIS. If WINDOWS_CERTIFICATE is set,
// it signs that, the uninstaller and the programs.
func Windows(ctx context.Context, r Release, work, out string) error {
	// The signing is done in another folder.
	if certificate := os.Getenv("WINDOWS_CERTIFICATE"); certificate != "" && !filepath.IsAbs(certificate) {
		return fmt.Errorf("WINDOWS_CERTIFICATE must be a full path, not %s", certificate)
	}
	// Task Manager and the firewall show these descriptions.
	programs := map[string]string{
		"belljar-tray.exe": product,
		"belljar.exe":      "Belljar's service and command line",
		"belljar-task.exe": "Belljar's built-in agent",
		"belljar-guest-windows-" + r.Arch + ".exe": "Belljar's part of a sandbox",
	}
	l := layout{programs: map[string]string{r.linuxAgent(): "."}, image: ".", licences: "."}
	for name := range programs {
		l.programs[name] = "."
	}
	scripts, files, icon := tree(work), tree(filepath.Join(work, "files")), icons.ICO()
	if err := r.fill(ctx, files, l); err != nil {
		return err
	}
	if err := errors.Join(
		scripts.write("belljar.nsi", nsisScript), scripts.write("sign.sh", signScript),
		scripts.write("belljar.ico", icon), scripts.write("panel.bmp", panel()),
	); err != nil {
		return err
	}
	for name, description := range programs {
		if err := describe(files.path(name), description, r.Version, icon); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if _, err := run(ctx, work, "sh", "sign.sh", "files/"+name); err != nil {
			return err
		}
	}
	if err := files.seal("."); err != nil {
		return err
	}
	names, err := files.files()
	if err := errors.Join(err, scripts.write("files.nsh", eachFile(names))); err != nil {
		return err
	}
	if _, err = run(ctx, "", "makensis", "-V2", "-WX", "-DVERSION="+r.Version.Name, fmt.Sprintf("-DNUMBERS=%s.%d", r.Version.short(), r.Version.Numbers[3]),
		"-DAUTHORS="+authors, "-DIMAGE="+filepath.Base(r.Image), scripts.path("belljar.nsi")); err != nil {
		return err
	}
	return os.Rename(scripts.path("installer.exe"), filepath.Join(out, r.fileName("windows", "-setup.exe")))
}

// eachFile is a macro that applies another to the name of each file.
func eachFile(names []string) []byte {
	macro := []byte("!macro EachFile action\n")
	for _, name := range names {
		macro = fmt.Appendf(macro, "\t!insertmacro ${action} \"%s\"\n", name)
	}
	return append(macro, "!macroend\n"...)
}

// describe gives a program its icon, version and manifest.
func describe(program, description string, v Version, ico []byte) error {
	var resources winres.ResourceSet
	icon, err := winres.LoadICO(bytes.NewReader(ico))
	if err == nil {
		// GLFW gives the icon of this name to each window.
		err = resources.SetIcon(winres.Name("GLFW_ICON"), icon)
	}
	info := version.Info{FileVersion: v.Numbers, ProductVersion: v.Numbers}
	for key, value := range map[string]string{
		version.ProductName: product, version.FileDescription: description, version.OriginalFilename: filepath.Base(program),
		version.ProductVersion: v.Name, version.FileVersion: v.Name, version.CompanyName: authors, version.LegalCopyright: authors,
	} {
		err = errors.Join(err, info.Set(version.LangDefault, key, value))
	}
	if err != nil {
		return err
	}
	resources.SetVersionInfo(info)
	resources.SetManifest(winres.AppManifest{
		Compatibility: winres.Win10AndAbove, ExecutionLevel: winres.AsInvoker, DPIAwareness: winres.DPIPerMonitorV2, LongPathAware: true,
	})
	plain, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	var described bytes.Buffer
	if err := resources.WriteToEXE(&described, bytes.NewReader(plain)); err != nil {
		return err
	}
	return os.WriteFile(program, described.Bytes(), 0o755)
}
