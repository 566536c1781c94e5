package boot

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Reseed mixes entropy into the kernel's pool, and has every generator that
// draws on it start again from there.
func Reseed(entropy []byte) error {
	pool, err := os.OpenFile("/dev/urandom", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = pool.Write(entropy)
	return errors.Join(err, unix.IoctlSetInt(int(pool.Fd()), unix.RNDRESEEDCRNG, 0), pool.Close())
}
