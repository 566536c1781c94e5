package tasks

import (
	"context"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

func parseVendor(typed string) (client.Vendor, error) {
	if vendor := client.Vendor(strings.ToLower(strings.TrimSpace(typed))); slices.Contains(client.Vendors, vendor) {
		return vendor, nil
	}
	// It is not quoted, as it may be a key given in the wrong place.
	return "", fault.New(fault.Invalid, "That is not a vendor.").WithHint("Use anthropic, openai or gemini.")
}

func (r *Runner) defaultVendor(config *settings.Config) client.Vendor {
	if chosen := settings.TaskVendor.In(config); chosen != settings.VendorAuto {
		return client.Vendor(chosen)
	}
	return client.Vendors[max(0, slices.IndexFunc(client.Vendors, func(v client.Vendor) bool { return r.Keys.Where(v) != "" }))]
}

func (r *Runner) describeKey(vendor client.Vendor) client.ModelKey {
	config, store := r.Settings.Latest(), r.Keys.Where(vendor)
	return client.ModelKey{
		Vendor: vendor, Stored: store != "", Store: store, Default: vendor == r.defaultVendor(config),
		Model: settings.TaskModels[vendor].In(config), BaseURL: settings.TaskURLs[vendor].In(config),
	}
}

// ListKeys describes the key of each vendor, stored or not.
func (r *Runner) ListKeys() (keys []client.ModelKey) {
	for _, vendor := range client.Vendors {
		keys = append(keys, r.describeKey(vendor))
	}
	return keys
}

// SetKey stores a key for the tasks that start from now on.
func (r *Runner) SetKey(ctx context.Context, name, key string) (client.ModelKey, error) {
	vendor, err := parseVendor(name)
	if err != nil {
		return client.ModelKey{}, err
	}
	err = r.Keys.Set(ctx, vendor, key)
	return r.describeKey(vendor), err
}

// DeleteKey also stops the tasks that have the key.
func (r *Runner) DeleteKey(ctx context.Context, name string) error {
	vendor, err := parseVendor(name)
	if err != nil {
		return err
	}
	if err := r.Keys.Delete(ctx, vendor); err != nil {
		return err
	}
	var using []*task
	r.mu.Lock()
	for _, kept := range r.tasks {
		if newest := kept[len(kept)-1]; newest.view.Vendor == vendor {
			using = append(using, newest)
		}
	}
	r.mu.Unlock()
	for _, t := range using {
		t.stop("Its key was removed.")
	}
	return nil
}
