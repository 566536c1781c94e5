//go:build !linux

package qemu

import "errors"

const canSave = false

func giveWay(int) {}

func privateBytes(int) (int64, error) { return 0, errors.ErrUnsupported }
