package packaging

import (
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "belljar"
	// anything stands for every package of ours.
	anything = "..."
)

// layout says which of our packages the non-test code of each folder may import.
// The longest folder that holds a package decides. As with the go command, only
// a name that ends in "/..." covers what is below it.
var layout = map[string][]string{
	"app":            {"app/...", "assets/...", "guest/wire", "hypervisor", "hypervisor/winhost"},
	"app/agentloop":  {"app/agentloop/...", "app/client", "app/pause", "app/tasks/pipe"},
	"app/client":     {},
	"app/cmd":        {"app/...", "assets/...", "guest/wire", "hypervisor/...", "ui/viewer", "vzmac", "winsandbox/..."},
	"app/image":      {"app/...", "assets/...", "guest/wire", "hypervisor", "hypervisor/disk/..."},
	"app/checkpoint": {"app/...", "hypervisor", "hypervisor/disk"},
	"app/selftest": {
		"app/...", "assets/...", "guest/wire", "hypervisor", "hypervisor/conformance", "hypervisor/winhost",
	},
	"assets":                 {},
	"e2e":                    {anything},
	"examples":               {"app/client"},
	"guest":                  {"guest/..."},
	"guest/wire":             {},
	"hypervisor":             {"hypervisor/..."},
	"hypervisor/conformance": {"hypervisor", "guest/wire"},
	"packaging":              {anything},
	"ui":                     {"ui/...", "app/client", "assets/..."},
	"vzmac":                  {"vzmac/description", "vzmac/protocol", "hypervisor", "hypervisor/disk/..."},
	"vzmac/cmd":              {"vzmac/framework", "vzmac/helper"},
	"vzmac/framework":        {"vzmac/description", "vzmac/helper", "vzmac/protocol", "hypervisor"},
	"winsandbox":             {"winsandbox/...", "hypervisor", "hypervisor/disk/...", "hypervisor/winhost"},
	"winsandbox/wsb":         {"winsandbox/wsb/...", "hypervisor", "hypervisor/winhost", "guest/mailbox"},
}

// confined names the only folder that may import each of these libraries. They
// need cgo, which the daemon and the CLI must do without, or are too large for them.
var confined = map[string]string{
	"github.com/anthropics/...":   "app/agentloop/...",
	"github.com/openai/...":       "app/agentloop/...",
	"google.golang.org/genai/...": "app/agentloop/...",
	module + "/app/agentloop":     "app/cmd/belljar-task",
	"fyne.io/...":                 "ui/...",
	"github.com/Code-Hex/vz/...":  "vzmac/framework",
}

func TestImportRules(t *testing.T) {
	for _, goos := range []string{"linux", "windows", "darwin"} {
		imports := readImports(t, "..", goos)
		if len(imports["app/client"]) == 0 {
			t.Fatalf("%s: app/client was not read", goos)
		}
		for _, breach := range breaches(imports) {
			t.Errorf("%s: %s", goos, breach)
		}
	}
}

func TestImportRulesBite(t *testing.T) {
	for _, c := range []struct {
		file, imports, goos string
		allowed             bool
	}{
		{"ui/tray/a.go", "belljar/app/client", "linux", true},
		{"ui/tray/a.go", "belljar/app/sandbox", "linux", false},
		{"ui/tray/a.go", "belljar/app/clientele", "linux", false},
		{"ui/tray/a_test.go", "belljar/app/sandbox", "linux", true},
		{"ui/tray/a_windows.go", "belljar/app/home", "windows", false},
		{"ui/tray/a_darwin.go", "C", "darwin", false},
		{"app/client/a.go", "belljar/app/fault", "linux", false},
		{"app/api/a.go", "belljar/hypervisor/qemu", "linux", false},
		{"app/api/a.go", "belljar/ui/viewer", "linux", false},
		{"app/cmd/belljar/a.go", "belljar/hypervisor/qemu", "linux", true},
		{"app/cmd/belljar/a.go", "belljar/ui/tray", "linux", false},
		{"app/cli/a.go", "fyne.io/fyne/v2", "linux", false},
		{"app/tasks/a.go", "google.golang.org/genai", "linux", false},
		{"app/cmd/belljar/a.go", "belljar/app/agentloop", "linux", false},
		{"app/cli/a.go", "github.com/Code-Hex/vz/v3", "darwin", false},
		{"vzmac/framework/a.go", "github.com/Code-Hex/vz/v3", "darwin", true},
		{"vzmac/helper/a.go", "github.com/Code-Hex/vz/v3", "darwin", false},
		{"vzmac/a.go", "belljar/vzmac/framework", "darwin", false},
		{"vzmac/cmd/belljar-vz/a.go", "belljar/e2e/vz", "darwin", false},
		{"app/cmd/belljar/a.go", "belljar/vzmac/helper", "darwin", false},
		{"guest/agent/a.go", "belljar/hypervisor", "linux", false},
		{"hypervisor/qemu/a.go", "belljar/guest/wire", "linux", false},
		{"assets/icons/a.go", "belljar/assets/recipes", "linux", false},
		{"e2e/rig/a.go", "belljar/app/daemon", "linux", true},
		{"elsewhere/a.go", "fmt", "linux", false},
	} {
		root := t.TempDir()
		writeFile(t, filepath.Join(root, c.file), fmt.Sprintf("package a\nimport %q\n", c.imports))
		if found := breaches(readImports(t, root, c.goos)); (len(found) == 0) != c.allowed {
			t.Errorf("%s imports %s: want allowed %v, got %q", c.file, c.imports, c.allowed, found)
		}
	}
}

func breaches(imports map[string][]string) (found []string) {
	for pkg, paths := range imports {
		allowed, ok := ruleFor(pkg)
		if !ok {
			found = append(found, pkg+" is in no folder of the layout")
		}
		for _, path := range paths {
			if !mayImport(pkg, path, allowed) {
				found = append(found, pkg+" must not import "+path)
			}
		}
	}
	return found
}

func ruleFor(pkg string) ([]string, bool) {
	for {
		if allowed, ok := layout[pkg]; ok {
			return allowed, true
		}
		slash := strings.LastIndex(pkg, "/")
		if slash < 0 {
			return nil, false
		}
		pkg = pkg[:slash]
	}
}

func mayImport(pkg, path string, allowed []string) bool {
	for library, folder := range confined {
		if matches(library, path) {
			return matches(folder, pkg)
		}
	}
	if ours, ok := strings.CutPrefix(path, module+"/"); ok {
		return slices.ContainsFunc(allowed, func(pattern string) bool { return matches(pattern, ours) })
	}
	return path != "C"
}

func matches(pattern, pkg string) bool {
	if prefix, ok := strings.CutSuffix(pattern, anything); ok {
		return strings.HasPrefix(pkg+"/", prefix)
	}
	return pkg == pattern
}

// readImports lists the non-test imports of each package under root. It reads
// the files itself, so that Go's test cache knows when they change.
func readImports(t *testing.T, root, goos string) map[string][]string {
	t.Helper()
	target := build.Default
	target.GOOS, target.CgoEnabled = goos, true
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if slices.Contains([]string{".git", "bin", "build", "dist"}, dir) || entry.Name() == "node_modules" || entry.Name() == "testdata" {
			return fs.SkipDir
		}
		pkg, err := target.ImportDir(filepath.Join(root, dir), 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		imports[dir] = pkg.Imports
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}
