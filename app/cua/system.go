package cua

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/guest/wire"
)

var systemCommands = map[string]command{
	"version": constant("", Reply{"protocol": 1, "package": "belljar " + client.Version}),
	// The link is the credential, so any key will do.
	"authenticate": constant("api_key=null container_name=null", Reply{}),
	"run_command":  {"command timeout=null", runCommand},
	"launch":       {"app args=null", launch},

	"file_exists":      exists("file"),
	"directory_exists": exists("dir"),
	"get_file_size": onPath("", func(ctx context.Context, c Computer, path string, _ params) (Reply, error) {
		info, err := c.Stat(ctx, path)
		return Reply{"size": info.Size}, err
	}),
	"list_dir":   onPath("", listDir),
	"read_text":  onPath("", readText),
	"read_bytes": onPath("offset=0 length=null", readBytes),
	"write_text": onPath("content", func(ctx context.Context, c Computer, path string, p params) (Reply, error) {
		return nil, c.Write(ctx, path, []byte(p.Content))
	}),
	"write_bytes": onPath("content_b64 append=false", func(ctx context.Context, c Computer, path string, p params) (Reply, error) {
		if p.Append {
			return nil, c.Append(ctx, path, p.Bytes)
		}
		return nil, c.Write(ctx, path, p.Bytes)
	}),
	"create_dir": onPath("", func(ctx context.Context, c Computer, path string, _ params) (Reply, error) {
		return nil, c.MakeDir(ctx, path)
	}),
	"delete_file": remove(false),
	"delete_dir":  remove(true),
}

var errTimedOut = fault.New(fault.Cancelled, "The command timed out.")

func runCommand(ctx context.Context, c Computer, p params) (Reply, error) {
	result, err := c.Exec(ctx, client.ExecRequest{Command: p.Command, TimeoutS: p.Timeout})
	if err == nil && result.TimedOut {
		result.ExitCode, err = -1, errTimedOut
	}
	return Reply{"stdout": result.Stdout, "stderr": result.Stderr, "return_code": result.ExitCode, "truncated": result.Truncated}, err
}

// detach starts its arguments, and prints the process's id.
const detach = `command -v -- "$1" >/dev/null || { echo "There is no program called $1." >&2; exit 127; }
set -m; "$@" </dev/null &>/dev/null & echo $!`

// launch takes an app with no args for a line of the shell.
func launch(ctx context.Context, c Computer, p params) (Reply, error) {
	argv := append([]string{p.App}, p.Args...)
	as := strings.Join(argv, " ")
	if len(p.Args) == 0 {
		argv = []string{"bash", "-c", p.App}
	}
	result, err := c.Script(ctx, as+" &", client.ExecRequest{Argv: append([]string{detach}, argv...)})
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(result.Stdout))
	if err != nil {
		return nil, invalid("The app did not start. %.300s", result.Stderr)
	}
	return Reply{"pid": pid}, nil
}

func onPath(more string, run func(context.Context, Computer, string, params) (Reply, error)) command {
	return command{"path " + more, func(ctx context.Context, c Computer, p params) (Reply, error) {
		var path string
		if json.Unmarshal(p.Path, &path) != nil || path == "" {
			return nil, invalid("path must name a file or folder.")
		}
		return run(ctx, c, path, p)
	}}
}

func exists(kind string) command {
	return onPath("", func(ctx context.Context, c Computer, path string, _ params) (Reply, error) {
		info, err := c.Stat(ctx, path)
		// A path that leads through a file is invalid.
		if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Invalid) {
			err = nil
		}
		return Reply{"exists": info.Type == kind}, err
	})
}

func listDir(ctx context.Context, c Computer, path string, _ params) (Reply, error) {
	dir, err := c.List(ctx, path)
	names := make([]string, len(dir.Entries))
	for i, entry := range dir.Entries {
		names[i] = entry.Name
	}
	return Reply{"files": names, "truncated": dir.Truncated}, err
}

func readText(ctx context.Context, c Computer, path string, _ params) (Reply, error) {
	data, err := c.Read(ctx, wire.Read{Path: path, Length: -1}, settings.CuaReadBytes)
	if err == nil && !utf8.Valid(data) {
		err = invalid("The file is not UTF-8.").WithHint("Use read_bytes.")
	}
	return Reply{"content": string(data)}, err
}

func readBytes(ctx context.Context, c Computer, path string, p params) (Reply, error) {
	part := wire.Read{Path: path, Offset: p.Offset, Length: -1}
	if p.Length != nil {
		part.Length = *p.Length
	}
	if part.Offset < 0 {
		return nil, invalid("offset cannot be negative.")
	}
	data, err := c.Read(ctx, part, settings.CuaReadBytes)
	return Reply{"content_b64": data}, err
}

func remove(folder bool) command {
	return onPath("", func(ctx context.Context, c Computer, path string, _ params) (Reply, error) {
		// Where there is nothing to describe, removing says why.
		if info, err := c.Stat(ctx, path); err == nil && folder != (info.Type == "dir") {
			return nil, invalid("delete_dir is for folders, and delete_file for all else.")
		}
		return nil, c.Remove(ctx, path)
	})
}
