//go:build unix

package qemu

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWatchedProcessEndsWithTheWatchersInput(t *testing.T) {
	cmd := exec.Command("sleep", "60")
	release, err := startWatched(cmd)
	if err != nil {
		t.Fatal(err)
	}
	release() // The death of this process would close the same pipe.
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("it ended with %v", err)
	}
	if _, err := startWatched(exec.Command(filepath.Join(t.TempDir(), "missing"))); err == nil {
		t.Error("a missing program was started")
	}
}

func TestASocketIsReachedInALongFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Application Support", strings.Repeat("é", 100))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	listener, err := net.Listen("unix", streamSocket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var short string
	err = withLink(dir, streamSocket, func(path string) error {
		short = path
		conn, err := net.Dial("unix", path)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	_, linkErr := os.Lstat(filepath.Dir(short))
	if _, socketErr := os.Stat(streamSocket); err != nil || linkErr == nil || socketErr != nil {
		t.Errorf("dialling: %v; the link afterwards: %v; the socket: %v", err, linkErr, socketErr)
	}
}
