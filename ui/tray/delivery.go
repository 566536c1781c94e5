package tray

import (
	"context"
	"slices"

	"belljar/app/client"
)

// describeOffer returns the end of the request's title, and its warning.
func (r *Request) describeOffer(files []client.OfferedFile) (wish, warning string) {
	for _, file := range files {
		line := "• “" + visible(file.Name) + "”, " + size(file.Size)
		if file.Warning != "" {
			line += ". " + oneLine(file.Warning)
		}
		r.Lines = append(r.Lines, line)
	}
	r.Lines = append(r.Lines, "You choose the folder, and the agent is not told which. No file is replaced.")
	r.Choices = []Choice{{"Save…", true, client.ScopeOnce}, {"Don't save", false, client.ScopeOnce}}
	if slices.ContainsFunc(files, func(file client.OfferedFile) bool { return file.Warning != "" }) {
		warning = "Such a file can run on this computer, outside the sandbox. Save it only if you expected it."
	}
	return "offers you " + count(len(files), "file", "files"), warning
}

func (a *Approvals) saveFiles(ctx context.Context, c *client.Client, approval client.Approval, answer client.Answer) (outcome string, err error) {
	files := count(len(approval.Files), "file", "files")
	var picked bool
	if answer.SaveTo, picked = a.tray.pickFolder(ctx, "Choose where to save "+files+" from "+oneLine(approval.SandboxName)); !picked {
		return "", nil
	}
	err = a.tray.withProgress(ctx, "Saving "+files, func(ctx context.Context, _ func(client.Progress)) error {
		_, err := c.Answer(ctx, approval.ID, answer)
		return err
	})
	if err != nil {
		return "", err
	}
	return "Saved " + files + " in " + answer.SaveTo, nil
}
