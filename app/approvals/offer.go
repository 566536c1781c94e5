package approvals

import (
	"encoding/json"
	"fmt"

	"belljar/app/client"
	"belljar/app/settings"
)

// Offer asks the owner to save files of a sandbox, unless the same offer is pending.
func (d *Desk) Offer(s Sandbox, asker, reason string, files []client.OfferedFile) (client.Approval, error) {
	if err := settings.ApprovalTextBytes.Check(d.config(), "The size of the reason", len(reason)); err != nil {
		return client.Approval{}, err
	}
	q := Question{Kind: client.ApprovalFiles, Subject: oneLine(files[0].Name)}
	if len(files) > 1 {
		q.Subject += fmt.Sprintf(" and %d more", len(files)-1)
	}
	listed, err := json.Marshal(files)
	if err != nil {
		return client.Approval{}, err
	}
	q.files = string(listed)
	d.mu.Lock()
	defer d.mu.Unlock()
	e, err := d.put(s, q, asker, oneLine(reason), nil)
	if err != nil {
		return client.Approval{}, err
	}
	return e.approval, nil
}

// Files are those of an offer.
func (q Question) Files() (files []client.OfferedFile) {
	_ = json.Unmarshal([]byte(q.files), &files) // Other questions have none.
	return files
}
