//go:build !windows

package selftest

import "errors"

func checkPrivate(string) (string, error) { return "", errors.ErrUnsupported }
