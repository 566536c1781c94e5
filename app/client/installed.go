package client

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// What Belljar's own tray asks of the installed program and the home, where no daemon can answer.

// installedProgram is the belljar program that [Connect] would start.
func installedProgram() (string, error) {
	program, err := findExecutable("")
	if err != nil {
		return "", &Error{Code: CodeUnavailable, Detail: "A part of Belljar, its program “belljar”, is missing.", Hint: "Install Belljar again.", cause: err}
	}
	return program, nil
}

// InstalledVersion is the version of the belljar program that [Connect] would start.
func InstalledVersion(ctx context.Context) (string, error) {
	program, err := installedProgram()
	if err != nil {
		return "", err
	}
	answer, err := answerOf[Health](exec.CommandContext(ctx, program, "version", "--json"))
	if err != nil {
		return "", err
	}
	return answer.Version, nil
}

// Crashed reports whether the home's last daemon ended without being asked to, and
// no other has started since. An empty home is the default one.
func Crashed(home string) bool {
	h, err := findHome(home)
	return err == nil && h.crashed()
}

// crashed goes by the endpoint, which a daemon takes away before it lets go of the home.
func (h homeDir) crashed() bool { return !h.occupied() && h.recorded().PID > 0 }

// keepLastWords moves what a crashed daemon printed out of the next one's way.
func (h homeDir) keepLastWords() {
	if h.crashed() {
		_ = os.Rename(h.path(startLogFile), filepath.Join(h.path("logs"), "crash.log")) // One that was started by hand has none.
	}
}

// Report is what `belljar report` saved.
type Report struct {
	Path string `json:"path"`
	// SelfTest is passed, failed or skipped.
	SelfTest string `json:"selftest"`
}

// SaveReport runs `belljar report`, which saves the logs with nothing private in
// them, in a zip file. With selfTest it takes some minutes.
func SaveReport(ctx context.Context, path string, selfTest bool) (*Report, error) {
	program, err := installedProgram()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, "report", "--json", "--attached", "--output", path)
	if !selfTest {
		cmd.Args = append(cmd.Args, "--no-selftest")
	}
	// Windows has no signal that would let it clear its test machine away.
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.Cancel, cmd.WaitDelay = input.Close, time.Minute
	report, err := answerOf[Report](cmd)
	if err != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	return report, nil
}

// Uninstalled is what `belljar uninstall` did with the home.
type Uninstalled struct {
	Home    string `json:"home"`
	Deleted bool   `json:"deleted"`
}

// Uninstall runs `belljar uninstall`, which stops the daemon and disconnects the AI
// apps. It fails while the home has a tray.
func Uninstall(ctx context.Context, deleteData bool) (*Uninstalled, error) {
	program, err := installedProgram()
	if err != nil {
		return nil, err
	}
	data := "--keep-data"
	if deleteData {
		data = "--delete-data"
	}
	return answerOf[Uninstalled](exec.CommandContext(ctx, program, "uninstall", "--json", data))
}
