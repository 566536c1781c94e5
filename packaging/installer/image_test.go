package installer

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/image"
	"belljar/assets/recipes"
)

func exported(t *testing.T, recipe string) string {
	img, err := image.NewStore(t.TempDir()).Add(t.Context(), image.Image{Name: "linux", OS: "linux", Arch: runtime.GOARCH, Recipe: recipe}, func(dir string) error {
		for _, name := range []string{"kernel", "modules.cpio", "root.ext4"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
		}
		return nil
	})
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "image"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, img.Export(t.Context(), file, nil))
	return file.Name()
}

func TestOnlyThisVersionsImageIsPacked(t *testing.T) {
	recipe, err := recipes.Load("linux")
	require.NoError(t, err)
	current := exported(t, recipe.Hash())
	require.NoError(t, Release{Image: current, Arch: runtime.GOARCH}.CheckImage())
	require.ErrorContains(t, Release{Image: current, Arch: "riscv64"}.CheckImage(), "not this version's desktop image")
	require.ErrorContains(t, Release{Image: exported(t, "older"), Arch: runtime.GOARCH}.CheckImage(), "not this version's desktop image")
}
