package hostcas

import "os/exec"

// stored lists the user's and the system's keychains. Apple's own roots are not
// in them, and are public ones that a guest has too.
func stored() [][]byte {
	text, _ := exec.Command("/usr/bin/security", "find-certificate", "-a", "-p").Output() // Then less is trusted.
	return decode(text)
}
