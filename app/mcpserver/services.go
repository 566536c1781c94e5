package mcpserver

import (
	"context"
	"encoding/json"

	"belljar/app/client"
)

type serviceLinkInput struct {
	Service string `json:"service" jsonschema:"A port such as 8000, or the name of one of the sandbox's services."`
	target
}

var serviceLinkTool = tool[serviceLinkInput]{
	name: "service_link", title: "Get a link to a server in the sandbox",
	description: "Returns a URL and headers with which programs on the user's computer, such as an MCP client, reach a web server in the sandbox. " +
		"It does not open in a browser.",
	serve: inSandbox(func(ctx context.Context, c *call, in serviceLinkInput) (*reply, error) {
		link, err := c.ServiceLink(ctx, c.sandbox.ID, in.Service, client.ServiceLinkRequest{})
		if err != nil {
			return nil, err
		}
		config, err := json.Marshal(map[string]any{"url": link.URL, "headers": link.Headers})
		return says("%s\nAdd the server's path to the URL. It works for an hour. To see it in a browser, the user runs `belljar link %s %s --open`.",
			config, c.sandbox.Name, link.Service), err
	}),
}
