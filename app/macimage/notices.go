package macimage

import (
	"fmt"
	"strings"

	"belljar/app/fault"
)

// The paragraphs of what the owner agrees to.
const (
	downloadNotice = "Belljar will download the newest macOS that this Mac can run from Apple, up to about 27 GB, and install it on a virtual disk. " +
		"That needs about 60 GB free, and can take an hour."
	installNotice = "Belljar will install macOS from %s on a virtual disk. That needs about 30 GB free. Apple's installer contacts Apple meanwhile."
	pullNotice    = "Belljar will download the %s image %s (%s)."
	mountWarning  = "Warning: to put its agent in, Belljar mounts the image's disk on this Mac. That hands a disk which someone else made to this Mac's kernel, " +
		"outside any sandbox, and a crafted disk could attack this Mac. Go ahead only if you trust whoever published %s."
	accountsNotice = "The image's own accounts are disabled, as their passwords are public."
	licenceNotice  = "Your use of macOS is subject to Apple's licence, which allows two virtual copies on a Mac, for certain purposes only: https://www.apple.com/legal/sla/"
	grantsNotice   = "Inside the guest, and only there, Belljar's agent gets the permissions Screen Recording, Accessibility and Full Disk Access."
)

// consent fails with the notice unless it has been accepted.
func consent(accepted bool, paragraphs ...string) error {
	if accepted {
		return nil
	}
	return fault.New(fault.ConsentNeeded, "%s", strings.Join(paragraphs, "\n\n")).WithHint(`If the user accepts, send the request again with "accept": true.`)
}

func gigabytes(bytes int64) string { return fmt.Sprintf("%.1f GB", float64(bytes)/1e9) }
