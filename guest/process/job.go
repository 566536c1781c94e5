package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"belljar/guest/wire"
)

const (
	// outputGrace is how long output is awaited from what a command left running.
	outputGrace = 200 * time.Millisecond
	// killGrace bounds the wait for killed processes to go.
	killGrace = 5 * time.Second
)

// job is a started command whose output has not been read yet.
type job struct {
	cmd            *exec.Cmd
	group          Group
	freezer        *freezer
	stdout, stderr *os.File
	timeout        time.Duration
}

func (r *Runner) startJob(req wire.Exec) (*job, error) {
	cmd, err := r.Command(req)
	if err != nil {
		return nil, err
	}
	return r.startPrepared(cmd, req)
}

func (r *Runner) startPrepared(cmd *exec.Cmd, req wire.Exec) (_ *job, err error) {
	var readers, writers [3]*os.File
	for i := range readers {
		if readers[i], writers[i], err = newPipe(i, req.Root); err != nil {
			closeAll(append(readers[:], writers[:]...)...)
			return nil, err
		}
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = readers[0], writers[1], writers[2]
	j := &job{cmd: cmd, stdout: readers[1], stderr: readers[2], timeout: time.Duration(req.TimeoutMS) * time.Millisecond}
	j.freezer = r.freezerOf(req.Owner)
	if j.group, err = r.newJobGroup(j.freezer.group); err == nil {
		err = j.freezer.start(func() error { return j.group.Start(cmd) })
	}
	closeAll(readers[0], writers[1], writers[2])
	if err != nil {
		closeAll(writers[0], j.stdout, j.stderr)
		j.group.remove()
		return nil, err
	}
	go func() {
		_, _ = writers[0].Write(req.Stdin) // The command need not read it.
		closeAll(writers[0])
	}()
	return j, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// wait copies the output until the command ends. If ctx ends or the time runs
// out first, all that it started is killed; otherwise that may run on.
func (j *job) wait(ctx context.Context, stdout, stderr io.Writer) wire.Exit {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if j.timeout > 0 {
		go func() {
			if j.freezer.sleep(ctx, j.timeout) {
				cancel(context.DeadlineExceeded)
			}
		}()
	}
	var pumps sync.WaitGroup
	pumps.Go(func() { pump(j.stdout, stdout) })
	pumps.Go(func() { pump(j.stderr, stderr) })

	spare := context.AfterFunc(ctx, j.group.Kill)
	_ = j.cmd.Wait() // The status says it all.
	killed := !spare()
	if killed {
		j.group.awaitEmpty()
	}
	deadline := time.Now().Add(outputGrace)
	_, _ = j.stdout.SetReadDeadline(deadline), j.stderr.SetReadDeadline(deadline)
	pumps.Wait()
	if j.group.hitTaskLimit() {
		j.group.Kill()
		j.group.awaitEmpty()
		_, _ = fmt.Fprintf(stderr, "belljar: the command started too many processes (%d at most), so they were all ended\n", maxJobTasks)
	}
	return wire.Exit{Code: exitCode(j.cmd.ProcessState), TimedOut: killed && errors.Is(context.Cause(ctx), context.DeadlineExceeded)}
}

func (g Group) awaitEmpty() {
	for deadline := time.Now().Add(killGrace); g.populated() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// pump copies a pipe to w until it ends, or until its deadline and then what it
// already holds. Later output is thrown away, so that its writer lives on.
func pump(pipe *os.File, w io.Writer) {
	_, err := io.Copy(w, struct{ io.Reader }{pipe})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		closeAll(pipe)
		return
	}
	_ = pipe.SetReadDeadline(time.Time{})
	_, _ = io.CopyN(w, pipe, unread(pipe))
	go func() {
		_, _ = io.Copy(io.Discard, pipe)
		closeAll(pipe)
	}()
}
