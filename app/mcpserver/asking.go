package mcpserver

import (
	"context"
	"fmt"
	"time"

	"belljar/app/client"
)

type accessInput struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject" jsonschema:"The host (example.com, or example.net:22), which folder in your own words, or the secret's name."`
	Reason  string `json:"reason" jsonschema:"Why the task needs it, for the owner to read."`
	target
}

func (in accessInput) question() string { return fmt.Sprintf("%s %q", in.Kind, in.Subject) }

var requestAccessTool = tool[accessInput]{
	name: "request_access", title: "Ask for a site, a folder or a secret",
	description: "Asks the owner to let the sandbox reach a host, to share a folder of their computer, or to lend a stored secret, and waits for the answer. " +
		"They choose the folder; a copy appears in ~/Shared, and they review your changes to it. " +
		"A secret comes as a placeholder in an environment variable, which works on that secret's own hosts. Do not work around a no.",
	choices: map[string][]any{"kind": {client.ApprovalHost, client.ApprovalFolder, client.ApprovalSecret}},
	serve: inSandbox(func(ctx context.Context, c *call, in accessInput) (*reply, error) {
		return c.ask(ctx, client.ApprovalRequest{Kind: in.Kind, Subject: in.Subject, Reason: in.Reason})
	}),
}

type deliverInput struct {
	Paths  []string `json:"paths" jsonschema:"Files in the sandbox. Pack a folder into one file first."`
	Reason string   `json:"reason,omitempty" jsonschema:"What they are, for the owner to read."`
	target
}

func (in deliverInput) question() string { return fmt.Sprintf("files %q", in.Paths) }

var deliverFilesTool = tool[deliverInput]{
	name: "deliver_files", title: "Give files to the user",
	description: "Offers files of the sandbox to the owner, who picks where on their computer they are saved, and waits for that. " +
		"You neither choose nor learn the place. Leave the files unchanged until it has answered.",
	serve: inSandbox(func(ctx context.Context, c *call, in deliverInput) (*reply, error) {
		c.perishable = true
		return c.ask(ctx, client.ApprovalRequest{Kind: client.ApprovalFiles, Paths: in.Paths, Reason: in.Reason})
	}),
}

type takeOverInput struct {
	Reason string `json:"reason" jsonschema:"What the owner should do, such as: Sign in to example.com."`
	target
}

func (takeOverInput) question() string { return client.ApprovalTakeover }

var takeOverTool = tool[takeOverInput]{
	name: "ask_to_take_over", title: "Ask the user to take over",
	description: "Asks the owner to drive the desktop, for a login, a payment or a CAPTCHA. Open the page first. Their yes opens their viewer, " +
		"and you can neither see nor act until they hand back. It then returns a screenshot.",
	serve: inSandbox(func(ctx context.Context, c *call, in takeOverInput) (*reply, error) {
		if !c.sandbox.TakenOver {
			if r, err := c.ask(ctx, client.ApprovalRequest{Kind: client.ApprovalTakeover, Reason: in.Reason}); err != nil || r.IsError {
				return r, err
			}
		}
		return c.awaitHandBack(ctx)
	}),
}

// ask puts a question to the owner and waits for the answer. All but a yes has failed.
func (c *call) ask(ctx context.Context, req client.ApprovalRequest) (*reply, error) {
	c.meanwhile(func() string { return "The owner has been asked, and has not answered yet. " + whereToAnswer })
	approval, err := c.RequestApproval(ctx, c.sandbox.ID, req)
	for err == nil && approval.Status == client.ApprovalPending {
		approval, err = c.Approval(ctx, c.sandbox.ID, approval.ID, time.Hour)
	}
	switch {
	case err != nil:
		return nil, err
	case approval.Status == client.ApprovalAllowed:
		return says("The answer is yes. %s", approval.Outcome), nil
	case approval.Status == client.ApprovalDenied:
		return says("The answer is no. %s Go on without it, or tell the user why you cannot.", approval.Outcome).failed(), nil
	}
	return says("%s Tell the user before you ask again. %s", approval.Outcome, whereToAnswer).failed(), nil
}
