//go:build guest

// Package examples runs the examples as their README says. The one for curl is run by e2e/use.
package examples

import (
	"context"
	"encoding/json"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/home"
	"belljar/e2e/rig"
)

func TestTheExamples(t *testing.T) {
	r := rig.Start(t, rig.Options{Warm: true})
	require.NoError(t, os.Remove(home.Home(r.Home).OwnerToken()))
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	for language, prepare := range map[string]func(t *testing.T, dir string) []string{
		"Go": func(t *testing.T, dir string) []string {
			output, err := exec.Command("go", "build", "-o", filepath.Join(dir, "example"), "belljar/examples/go").CombinedOutput()
			require.NoError(t, err, "%s", output)
			return []string{"./example"}
		},
		"Python": func(*testing.T, string) []string {
			return []string{"python3", "-I", "-S", filepath.Join(root, "examples/python/main.py")}
		},
		"TypeScript": func(t *testing.T, dir string) []string {
			for _, name := range []string{"daemon.ts", "generate.ts", "main.ts", "package.json", "tsconfig.json"} {
				data, err := os.ReadFile(filepath.Join(root, "examples/typescript", name))
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
			}
			// These stand in for npm install, so they must be the same versions.
			require.Subset(t, packages(t, filepath.Join(root, "e2e/clients"), "devDependencies"), packages(t, dir, "dependencies"))
			require.NoError(t, os.Symlink(filepath.Join(root, "e2e/clients/node_modules"), filepath.Join(dir, "node_modules")))
			return []string{"npm", "start", "--silent", "--no-update-notifier"}
		},
	} {
		t.Run(language, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
			defer cancel()
			dir := t.TempDir()
			argv := prepare(t, dir)
			cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
			cmd.Dir, cmd.Env, cmd.WaitDelay = dir, []string{"HOME=" + dir, "BELLJAR_HOME=" + r.Home, "PATH=" + os.Getenv("PATH")}, time.Second
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.Equal(t, "Hello from "+language+", user\n", string(output))

			file, err := os.Open(filepath.Join(dir, "screen.png"))
			require.NoError(t, err)
			defer file.Close()
			screen, err := png.DecodeConfig(file)
			require.NoError(t, err)
			require.Equal(t, 1280, screen.Width)
			list, err := r.Owner.List(ctx)
			require.NoError(t, err)
			require.Empty(t, list.Sandboxes)
		})
	}
}

func packages(t *testing.T, dir, kind string) (versions map[string]string) {
	data, err := os.ReadFile(filepath.Join(dir, "package.json"))
	require.NoError(t, err)
	var manifest map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &manifest))
	require.NoError(t, json.Unmarshal(manifest[kind], &versions))
	return versions
}
