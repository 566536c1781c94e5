//go:build !windows

package setup

import "belljar/app/fault"

// This has no computer to offer, as only Windows needs set-up.
func This(string) (System, Administrator, error) {
	return nil, nil, fault.New(fault.Unsupported, "Only Windows needs to be set up.").WithHint("`belljar doctor` says whether this computer lacks anything.")
}
