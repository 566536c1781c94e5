package cli

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
)

// upload copies a host's file or folder to the guest, by the rules of cp -r.
func (c *copier) upload(ctx context.Context, from, to string) error {
	into := strings.HasSuffix(to, "/")
	if !into {
		dir, err := c.guestFolder(ctx, to)
		if err != nil {
			return err
		}
		into = dir != nil
	}
	switch {
	case from == "-" && into:
		return usagef("Standard input has no name. Give the file's whole path.")
	case c.many && !into:
		return notAFolder(to)
	case from == "-":
		return c.put(ctx, interruptible(ctx, c.app.stdin), to)
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if name := filepath.Base(from); into && filepath.IsLocal(name) {
		to = guestJoin(to, name)
	}
	if info.IsDir() {
		return c.uploadFolder(ctx, from, to)
	}
	if err := c.uploadFile(ctx, from, to); err != nil || !isProgram(info) {
		return err
	}
	return c.runOnPaths(ctx, makeExecutable, []string{to})
}

// guestFolder lists path, or returns nil if there is no folder.
func (c *copier) guestFolder(ctx context.Context, path string) (*client.Dir, error) {
	dir, err := c.ReadDir(ctx, c.ref, path)
	if client.IsCode(err, client.CodeNotFound) || client.IsCode(err, client.CodeInvalid) {
		return nil, nil
	}
	return dir, err
}

// guestJoin does not clean the path: "./~" is not the home, but "~" is.
func guestJoin(dir, name string) string {
	if name == "." {
		return dir
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

func isProgram(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o100 != 0 }

func (c *copier) uploadFolder(ctx context.Context, from, to string) error {
	var folders, programs []string
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		here, there := filepath.Join(from, name), guestJoin(to, name)
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case err != nil:
			c.skip(here, err.Error())
		case info.IsDir():
			folders = append(folders, there)
		case !info.Mode().IsRegular():
			c.skip(here, notRegular)
		default:
			if err := c.uploadFile(ctx, here, there); err != nil {
				return c.skipOrStop(here, err)
			}
			if isProgram(info) {
				programs = append(programs, there)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.runOnPaths(ctx, makeFolder, folders); err != nil {
		return err
	}
	return c.runOnPaths(ctx, makeExecutable, programs)
}

// skipOrStop leaves out one file that cannot be copied, and stops at a failure
// that the next would meet too.
func (c *copier) skipOrStop(path string, err error) error {
	switch problem := describe(err); problem.Code {
	case client.CodeForbidden, client.CodeInvalid:
		c.skip(path, problem.Detail)
		return nil
	}
	return err
}

func (c *copier) uploadFile(ctx context.Context, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return c.put(ctx, file, to)
}

func (c *copier) put(ctx context.Context, content io.Reader, to string) error {
	counted := &countingReader{Reader: content}
	if err := c.WriteFile(ctx, c.ref, to, counted); err != nil {
		return err
	}
	c.copied(counted.bytes)
	return nil
}

type countingReader struct {
	io.Reader
	bytes int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.bytes += int64(n)
	return n, err
}

// The file routes carry neither empty folders nor modes.
var (
	makeFolder     = []string{"mkdir", "-p", "--"}
	makeExecutable = []string{"chmod", "+x", "--"}
)

// pathsPerCommand keeps a command line short however long the paths are.
const pathsPerCommand = 100

func (c *copier) runOnPaths(ctx context.Context, command, paths []string) error {
	for some := range slices.Chunk(paths, pathsPerCommand) {
		argv := slices.Clone(command)
		for _, p := range some {
			// A command starts in the home, and has no shell to expand "~".
			if p == "~" || strings.HasPrefix(p, "~/") {
				p = path.Join(".", p[1:])
			}
			argv = append(argv, p)
		}
		result, err := c.Exec(ctx, c.ref, client.ExecRequest{Argv: argv})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			return fault.New(fault.GuestFailed, "The copy is not complete: %s", strings.TrimSpace(result.Stderr))
		}
	}
	return nil
}
