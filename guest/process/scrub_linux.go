package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// leastScrub is less than is worth the time.
	leastScrub = 64 << 20
	// scrubMargin stays free, so that no program's pages are pushed out.
	scrubMargin = 96 << 20
)

// peakFile stays open, since a peak is reset only for the file that asks.
var peakFile = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(string(work)+"/memory.peak", os.O_RDWR, 0) })

// Scrub fills the memory that programs have used and given back with zeros,
// which a saved machine does not store. The kernel hands out first what was
// freed last, so it is enough to take that much for a moment.
//
// A balloon device would tell the host which pages are free. But through it a
// guest can make QEMU 7 punch holes in a memory file that other guests share.
func Scrub(context.Context, struct{}) error {
	peak, err := peakFile()
	if err != nil {
		return err
	}
	current, err := os.ReadFile(string(work) + "/memory.current")
	var most, now int64
	var system unix.Sysinfo_t
	_, peakErr := fmt.Fscan(io.NewSectionReader(peak, 0, 32), &most)
	_, nowErr := fmt.Sscan(string(current), &now)
	if err := errors.Join(err, peakErr, nowErr, unix.Sysinfo(&system)); err != nil {
		return err
	}
	freed := min(most-now, int64(system.Freeram)*int64(system.Unit)-scrubMargin)
	if freed < leastScrub {
		return nil
	}
	pages, err := unix.Mmap(-1, 0, int(freed), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	for at := 0; at < len(pages); at += os.Getpagesize() {
		pages[at] = 0
	}
	_, err = peak.WriteString("reset")
	return errors.Join(unix.Munmap(pages), err)
}
