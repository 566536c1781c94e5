//go:build !windows

package elevation

// Drop has nothing to do where there is no elevation.
func Drop() (status int, ran bool, err error) { return 0, false, nil }
