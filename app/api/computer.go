package api

import (
	"bytes"
	"context"
	"image"
	"io"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/history"
	"belljar/app/sandbox"
	"belljar/app/screen"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// computer is a sandbox as the vendors' tools and Cua's commands use it: through the
// code of the API's own routes, with their checks and their notes in the timeline.
type computer struct {
	*Server
	use *sandbox.Use
}

// withComputer shuts work out during a takeover, whoever's token it came with: a model
// chose it, and must not see what the owner types.
func (s *Server) withComputer(ctx context.Context, work func(context.Context, computer) error) error {
	box := sandboxOf(ctx)
	ctx, leave := box.Access(ctx, callerOf(ctx))
	defer leave()
	ctx, release := sandbox.Within(ctx, box.Untaken())
	defer release()
	return withGuest(ctx, func(ctx context.Context, use *sandbox.Use) error {
		if err := work(ctx, computer{s, use}); err != nil {
			return err
		}
		return context.Cause(ctx)
	})
}

// bodyOf unwraps a route's answer.
func bodyOf[T any](answer *body[T], err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	return answer.Body, nil
}

func (c computer) Size() image.Point { return image.Pt(c.use.Machine.Screen().Size()) }

func (c computer) Act(ctx context.Context, batch []client.Action, shot *screen.Options) (client.ActionsResponse, error) {
	return c.drive(ctx, c.use, batch, shot)
}

func (c computer) Pointer(ctx context.Context) (image.Point, error) {
	return c.use.Machine.Screen().Pointer(ctx)
}

func (c computer) Windows(ctx context.Context) ([]client.Window, error) {
	list, err := bodyOf(listWindows(ctx, nil))
	return list.Windows, err
}

func (c computer) ChangeWindow(ctx context.Context, id string, req client.WindowRequest) error {
	_, err := c.changeWindow(ctx, &windowInput{ID: id, Body: req})
	return err
}

func (c computer) Elements(ctx context.Context) (client.ElementList, error) {
	return bodyOf(c.listElements(ctx, nil))
}

func (c computer) Clipboard(ctx context.Context) (string, error) {
	clipboard, err := bodyOf(c.getClipboard(ctx, nil))
	return clipboard.Text, err
}

func (c computer) SetClipboard(ctx context.Context, text string) error {
	_, err := c.setClipboard(ctx, &sandboxChange[client.Clipboard]{Body: client.Clipboard{Text: text}})
	return err
}

func (c computer) Confirm(ctx context.Context, what, warning string) error {
	return c.Policy.Approvals.Confirm(ctx, c.guardOf(ctx), callerOf(ctx).Name, what, warning)
}

func (c computer) Exec(ctx context.Context, req client.ExecRequest) (client.ExecResult, error) {
	return c.run(ctx, req.Command, req)
}

// Script takes the script and its arguments in Argv.
func (c computer) Script(ctx context.Context, as string, req client.ExecRequest) (client.ExecResult, error) {
	if sandboxOf(ctx).View().OS != "linux" {
		return client.ExecResult{}, fault.New(fault.Unsupported, "That works only in a Linux sandbox.")
	}
	req.Argv = append([]string{"/bin/bash", "-c", req.Argv[0], "bash"}, req.Argv[1:]...)
	return c.run(ctx, as, req)
}

// run notes the command as the text given, if there is any. A takeover freezes it.
func (c computer) run(ctx context.Context, as string, req client.ExecRequest) (client.ExecResult, error) {
	command, err := checkCommand(req, client.EncodingText, c.config())
	if err != nil {
		return client.ExecResult{}, err
	}
	end := func(history.Outcome) {}
	if as != "" {
		end = c.noteCommand(ctx, "Ran", wire.Exec{Command: as})
	}
	var stdout, stderr bytes.Buffer
	exit, err := c.use.Machine.Guest().Exec(ctx, command, &stdout, &stderr)
	end(outcomeOf(c.use, exit, err))
	return client.ExecResult{ExitCode: exit.Code, TimedOut: exit.TimedOut, Truncated: exit.Truncated, Stdout: stdout.String(), Stderr: stderr.String()}, err
}

func (c computer) Stat(ctx context.Context, path string) (wire.FileInfo, error) {
	if err := checkGuestPath(path, c.config()); err != nil {
		return wire.FileInfo{}, err
	}
	return c.use.Machine.Guest().Stat(ctx, path)
}

func (c computer) List(ctx context.Context, path string) (client.Dir, error) {
	return bodyOf(c.listDir(ctx, &listDirInput{Path: path}))
}

func (c computer) Remove(ctx context.Context, path string) error {
	_, err := c.deleteFile(ctx, &deleteFileInput{Path: path})
	return err
}

func (c computer) Read(ctx context.Context, part wire.Read, limit settings.Limit) (data []byte, err error) {
	if err := checkGuestPath(part.Path, c.config()); err != nil {
		return nil, err
	}
	defer func() { c.witness(ctx).File("Read", "read", part.Path, int64(len(data)), c.use.Explain(err)) }()
	info, content, err := c.use.Machine.Guest().ReadFile(ctx, part)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	if part.Span(info.Size) > int64(limit.In(c.config())) {
		return nil, limit.Exceeded(c.config(), "The size of the file")
	}
	return io.ReadAll(content)
}

func (c computer) Write(ctx context.Context, path string, content []byte) error {
	return c.alter(ctx, "Wrote", "write", path, len(content), func() error {
		return c.use.Machine.Guest().WriteFile(ctx, path, bytes.NewReader(content))
	})
}

func (c computer) Append(ctx context.Context, path string, content []byte) error {
	return c.alter(ctx, "Appended to", "append to", path, len(content), func() error {
		return c.fileScript(ctx, `[[ -f $1 || ! -e $1 ]] && cat >>"$1"`, path, content)
	})
}

func (c computer) MakeDir(ctx context.Context, path string) error {
	return c.alter(ctx, "Made the folder", "make the folder", path, 0, func() error { return c.fileScript(ctx, `mkdir -p -- "$1"`, path, nil) })
}

// alter checks a path, and notes what is done to it. did and do are a verb's forms.
func (c computer) alter(ctx context.Context, did, do, path string, size int, change func() error) error {
	if err := checkGuestPath(path, c.config()); err != nil {
		return err
	}
	if int64(size) > maxFileBytes(c.config()) {
		return fileTooLarge(c.config())
	}
	err := change()
	c.witness(ctx).File(did, do, path, int64(size), c.use.Explain(err))
	alertIfProtected(ctx, c.use, do, path)
	return err
}

// fileScript runs a script on a path. Commands start in the home, which "~" stands for.
func (c computer) fileScript(ctx context.Context, script, path string, stdin []byte) error {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = "." + path[1:]
	}
	result, err := c.Script(ctx, "", client.ExecRequest{Argv: []string{script, path}, Stdin: string(stdin)})
	if err == nil && result.ExitCode != 0 {
		return invalidf("%.200q cannot be changed: %.300q.", path, strings.TrimSpace(result.Stderr))
	}
	return err
}
