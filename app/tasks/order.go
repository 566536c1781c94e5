package tasks

import (
	"cmp"
	"context"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tasks/pipe"
)

// order checks a request, and fills in the rest from the settings.
func (r *Runner) order(ctx context.Context, req client.TaskRequest, config *settings.Config) (order pipe.Order, err error) {
	req.Prompt = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(req.Prompt, "\uFEFF"), "\r\n", "\n"))
	if req.Prompt == "" {
		return order, fault.New(fault.Invalid, "The task's prompt is empty.").WithHint("Say what the agent is to do.")
	}
	req.MaxSteps = cmp.Or(req.MaxSteps, min(settings.TaskSteps.In(config), settings.TaskStepsMost.In(config)))
	req.MaxTokens = cmp.Or(req.MaxTokens, settings.TaskTokens.In(config))
	if err := cmp.Or(
		settings.TaskTextBytes.Check(config, "The size of the prompt", len(req.Prompt)),
		settings.TaskStepsMost.Check(config, "max_steps", req.MaxSteps),
	); err != nil {
		return order, err
	}
	if req.Vendor, err = parseVendor(cmp.Or(strings.TrimSpace(string(req.Vendor)), string(r.defaultVendor(config)))); err != nil {
		return order, err
	}
	if req.Model, err = inPlaceOf(settings.TaskModels[req.Vendor], config, "model", req.Model); err != nil {
		return order, err
	}
	if req.BaseURL, err = inPlaceOf(settings.TaskURLs[req.Vendor], config, "base_url", req.BaseURL); err != nil {
		return order, err
	}
	order = pipe.Order{
		Version: pipe.Version, Daemon: r.URL, TaskRequest: req, Proxy: settings.UpstreamProxy.In(config),
		ReplyTokens: settings.TaskReplyTokens.In(config), Screenshots: settings.TaskScreenshots.In(config),
		Retries: settings.TaskRetries.In(config), ReplyTimeoutS: settings.TaskTimeoutS.In(config),
	}
	order.Key, err = r.Keys.Load(ctx, req.Vendor)
	return order, err
}

// inPlaceOf holds a request's field to the rules of the setting that it overrides.
func inPlaceOf(option settings.Option[string], config *settings.Config, field, typed string) (string, error) {
	if strings.TrimSpace(typed) == "" {
		return option.In(config), nil
	}
	value, err := option.Parse(typed)
	if err != nil {
		return "", fault.New(fault.Invalid, "%.300s", strings.Replace(fault.From(err).Detail, option.Key, "The task's "+field, 1))
	}
	return value.(string), nil
}
