package mailbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A mailbox is two folders beside each other. The guest can write only to Out.
const (
	In  = "in"
	Out = "out"

	// Letters is the folder of In that has the host's letters.
	Letters = "letters"
	// Boot is the file of In with a wire.Boot. The guest powers off once it is gone.
	Boot = "boot.json"
	// Log is the file of Out in which the agent says what went wrong.
	Log = "agent.log"
	// Goodbye is the file that the agent puts in Out before it powers off.
	Goodbye = "goodbye"
)

// folders is what one side does with the files.
type folders interface {
	post(name string, file []byte) error
	fetch(name string) ([]byte, error)
	// discard is told of a letter that was read, and of ours that the peer has read.
	discard(theirs string, ours []string)
	close() error
}

// Guest opens the guest's side of the mailbox in dir.
func Guest(dir string) *Box {
	return start(guestFolders{outbox(filepath.Join(dir, Out)), filepath.Join(dir, In, Letters)})
}

// Host makes a mailbox in dir, and opens the host's side.
func Host(dir string) (*Box, error) {
	ours, theirs := filepath.Join(dir, In, Letters), filepath.Join(dir, Out)
	if err := errors.Join(os.MkdirAll(ours, 0o700), os.Mkdir(theirs, 0o700)); err != nil {
		return nil, err
	}
	inbox, err := os.OpenRoot(theirs)
	if err != nil {
		return nil, err
	}
	return start(&hostFolders{outbox: outbox(ours), inbox: inbox}), nil
}

// outbox is the folder that a side writes.
type outbox string

// post gives a letter its name only when it is whole. No name is used twice, so
// no cache between the two sides can hold an older file under it.
func (o outbox) post(name string, file []byte) error {
	path := filepath.Join(string(o), name)
	if err := os.WriteFile(path+".new", file, 0o600); err != nil {
		return err
	}
	err := os.Rename(path+".new", path)
	// A rename can report failure if the peer has taken the letter already.
	if err != nil {
		if _, missing := os.Lstat(path + ".new"); errors.Is(missing, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

type guestFolders struct {
	outbox
	inbox string
}

func (g guestFolders) fetch(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(g.inbox, name))
}
func (guestFolders) discard(string, []string) {}
func (guestFolders) close() error             { return nil }

type hostFolders struct {
	outbox
	// inbox is a Root, so that no link which the guest makes leads out of it.
	inbox *os.Root
	// theirs and ours are the letters that are still to be deleted. Windows
	// refuses while the guest has one open.
	theirs, ours []string
}

func (h *hostFolders) fetch(name string) ([]byte, error) {
	info, err := h.inbox.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxLetter {
		return nil, fmt.Errorf("%w: %s is %v, with %d bytes", ErrAbuse, name, info.Mode(), info.Size())
	}
	f, err := h.inbox.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxLetter))
}

func (h *hostFolders) discard(theirs string, ours []string) {
	gone := func(err error) bool { return err == nil || errors.Is(err, fs.ErrNotExist) }
	h.theirs = slices.DeleteFunc(append(h.theirs, theirs), func(name string) bool { return gone(h.inbox.Remove(name)) })
	h.ours = slices.DeleteFunc(append(h.ours, ours...), func(name string) bool {
		return gone(os.Remove(filepath.Join(string(h.outbox), name)))
	})
}

func (h *hostFolders) close() error { return h.inbox.Close() }
