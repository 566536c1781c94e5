//go:build !darwin

package disk

import "errors"

func cloneFile(_, _ string) error { return errors.ErrUnsupported }
