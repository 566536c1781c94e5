//go:build unix

package vzmac

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
)

const entitlement = "com.apple.security.virtualization"

var grantsEntitlement = regexp.MustCompile(`<key>` + regexp.QuoteMeta(entitlement) + `</key>\s*<true\s*/>`)

// findHelper looks for the helper that came with a program. macOS gives a
// program the path that it was started by, which may be a link on the PATH.
func findHelper(program string) string {
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return ""
	}
	for _, dir := range []string{".", "../lib/belljar"} {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(program), dir, "belljar-vz")); err == nil {
			return path
		}
	}
	return ""
}

// signature remembers a helper that was found to be entitled, for as long as
// its file stays the same.
type signature struct {
	mu       sync.Mutex
	entitled os.FileInfo
}

func (s *signature) check(ctx context.Context, codesign, helper string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := os.Stat(helper)
	if err != nil || s.entitled != nil && os.SameFile(s.entitled, file) && s.entitled.ModTime().Equal(file.ModTime()) {
		return err
	}
	output, err := exec.CommandContext(ctx, codesign, "--display", "--entitlements", "-", "--xml", helper).CombinedOutput()
	if err != nil {
		return fmt.Errorf("codesign: %w: %s", err, output)
	}
	if !grantsEntitlement.Match(output) {
		return fmt.Errorf("the signature of %s lacks %s", helper, entitlement)
	}
	s.entitled = file
	return nil
}
