package protect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/elastic/go-libaudit/v2"
	"github.com/elastic/go-libaudit/v2/auparse"
	"github.com/elastic/go-libaudit/v2/rule"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// Watcher collects the protected names that the user's programs were refused a
// change of. Only the kernel's audit sees a call that fails.
type Watcher struct {
	failure error
	news    chan struct{}

	mu      sync.Mutex
	refused map[string]bool
}

// Watch covers the programs that start after it. The names are protected whether
// or not it works, so a failure is left for Wait to report.
func Watch() *Watcher {
	w := &Watcher{news: make(chan struct{}, 1), refused: map[string]bool{}}
	var records *libaudit.AuditClient
	if records, w.failure = libaudit.NewMulticastAuditClient(nil); w.failure == nil {
		w.failure = startAudit()
		go w.collect(records)
	}
	return w
}

func startAudit() error {
	audit, err := libaudit.NewAuditClient(nil)
	if err != nil {
		return err
	}
	defer audit.Close()
	add := func(action string, keys []string, filters ...rule.FilterSpec) error {
		built, err := rule.Build(&rule.SyscallRule{List: "exit", Action: action, Filters: filters, Keys: keys})
		if err != nil {
			return err
		}
		return audit.AddRule(built)
	}
	// The first rule that matches ends the search, so most calls meet only this one.
	errs := []error{add("never", nil, equals("success", "1"))}
	for _, name := range wire.Protected() {
		kind := "path"
		if strings.HasSuffix(name, "/") {
			kind = "dir"
		}
		if path := account.Resolve(name); exists(path) {
			errs = append(errs, add("always", []string{name},
				equals("success", "0"), equals("uid", strconv.Itoa(account.UID)), equals("perm", "wa"), equals(kind, path)))
		}
	}
	return errors.Join(append(errs, audit.SetBacklogWaitTime(0, libaudit.WaitForReply), audit.SetEnabled(true, libaudit.WaitForReply))...)
}

func equals(field, value string) rule.FilterSpec {
	return rule.FilterSpec{Type: rule.ValueFilterType, LHS: field, Comparator: "=", RHS: value}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (w *Watcher) collect(records *libaudit.AuditClient) {
	for {
		record, err := records.Receive(false)
		switch {
		case errors.Is(err, syscall.EINTR) || errors.Is(err, syscall.ENOBUFS): // A flood has been reported already.
		case err != nil:
			log.Printf("reading the audit records: %v", err)
			return
		case record.Type == auparse.AUDIT_SYSCALL:
			w.add(refusedName(string(record.Data)))
		}
	}
}

// refusedName is the key of a record, if its call failed for lack of permission.
// The kernel writes a program's own text in hex if it has a space or a quote.
func refusedName(record string) string {
	fields := strings.Fields(record)
	failedWith := func(errno syscall.Errno) bool { return slices.Contains(fields, fmt.Sprintf("exit=-%d", errno)) }
	if !failedWith(syscall.EACCES) && !failedWith(syscall.EPERM) {
		return ""
	}
	for _, field := range fields {
		if key, ok := strings.CutPrefix(field, `key="`); ok {
			key, _, _ = strings.Cut(key, `"`)
			return key
		}
	}
	return ""
}

func (w *Watcher) add(name string) {
	if name == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refused[name] = true
	select {
	case w.news <- struct{}{}:
	default:
	}
}

// Wait returns the names that were refused since it last did.
func (w *Watcher) Wait(ctx context.Context, _ struct{}) ([]string, error) {
	if w.failure != nil {
		return nil, wire.Errorf(wire.Unsupported, "The guest's kernel does not report refused writes: %v.", w.failure)
	}
	select {
	case <-w.news:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.refused)
	return slices.Sorted(maps.Keys(w.refused)), nil
}
