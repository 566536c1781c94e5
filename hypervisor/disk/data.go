package disk

import (
	"errors"
	"os"
)

// EachData calls visit with every range of a file that may be other than zeros, in order.
func EachData(f *os.File, visit func(start, end int64) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	for at := int64(0); at < info.Size(); {
		start, end, err := nextData(f, at, info.Size())
		if err == nil && start < end {
			err = visit(start, end)
		}
		if err != nil {
			return err
		}
		at = end
	}
	return nil
}

// DataBytes is the length of a file without its holes.
func DataBytes(path string) (total int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	err = EachData(f, func(start, end int64) error { total += end - start; return nil })
	return total, errors.Join(err, f.Close())
}
