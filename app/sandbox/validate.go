package sandbox

import (
	"cmp"
	"strings"
	"unicode"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// maxDiskGB is the 16 TiB that a file can be on ext4.
const maxDiskGB = 16<<10 - 1

// tidy drops the case and spaces that make no difference to a request.
func tidy(req client.CreateRequest) client.CreateRequest {
	req.Name, req.Image = strings.TrimSpace(req.Name), strings.TrimSpace(req.Image)
	req.From = strings.TrimSpace(req.From)
	req.On, req.Runtime, req.OnExpire = keyword(req.On), keyword(req.Runtime), keyword(req.OnExpire)
	// A registry's tags have case; the names of images do not.
	if validName.MatchString(req.Image) {
		req.Image = keyword(req.Image)
	}
	return req
}

func keyword(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// checkRequest takes a request whose defaults are filled in.
func checkRequest(req client.CreateRequest, config *settings.Config) error {
	return cmp.Or(
		checkName(req.Name),
		checkLocation(req.On),
		checkSize(req.CPUs, req.MemoryMB, req.DiskGB, config),
		checkScreen(*req.Screen, config),
		checkSeconds("idle_s", *req.IdleS),
		checkSeconds("lifetime_s", *req.LifetimeS),
		checkSeconds("queue_s", req.QueueS),
		atMost("queue_s", req.QueueS, settings.QueueS, config),
		checkOnExpire(req.OnExpire),
		checkLabels(req.Labels, config),
		checkEnv(req.Env, config),
	)
}

func checkName(name string) error {
	switch {
	case name != "" && !validName.MatchString(name):
		return fault.New(fault.Invalid, "A sandbox cannot be named %.80q.", name).
			WithHint("Use 1 to 63 of the letters a to z, digits, - and _.")
	case validID.MatchString(strings.ToLower(name)):
		return fault.New(fault.Invalid, "The name %s has the form of a sandbox's ID.", name).WithHint("Choose another.")
	}
	return nil
}

func checkLocation(on string) error {
	if on == local {
		return nil
	}
	return fault.New(fault.InvalidPlacement, "There is no machine %.80q to run on. The valid values of on are: %s.", on, local)
}

func atLeast(field string, n, least int) error {
	if n >= least {
		return nil
	}
	return fault.New(fault.Invalid, "%s must be at least %d, not %d.", field, least, n)
}

func atMost(field string, n int, limit settings.Limit, config *settings.Config) error {
	if n <= limit.In(config) {
		return nil
	}
	return limit.Refusal(config, fault.Invalid, field)
}

// checkSize leaves the most memory and disk to the capacity rule.
func checkSize(cpus, memoryMB, diskGB int, config *settings.Config) error {
	return cmp.Or(
		atLeast("cpus", cpus, 1),
		atMost("cpus", cpus, settings.CPUs, config),
		atLeast("memory_mb", memoryMB, settings.MinMemoryMB),
		atLeast("disk_gb", diskGB, 1),
	)
}

func checkScreenSide(field string, pixels int, config *settings.Config) error {
	return cmp.Or(atLeast(field, pixels, settings.MinScreenSide), atMost(field, pixels, settings.ScreenSide, config))
}

func checkSeconds(field string, seconds int) error {
	if seconds >= 0 && seconds <= settings.MaxSeconds {
		return nil
	}
	return fault.New(fault.Invalid, "%s must be from 0 to %d (ten years), not %d.", field, settings.MaxSeconds, seconds)
}

func checkOnExpire(action string) error {
	if action == settings.ExpireDelete || action == settings.ExpireSuspend {
		return nil
	}
	return fault.New(fault.Invalid, "on_expire must be delete or suspend, not %.80q.", action)
}

func checkLabels(labels map[string]string, config *settings.Config) error {
	if err := settings.Labels.Check(config, "The number of labels", len(labels)); err != nil {
		return err
	}
	for key, value := range labels {
		if err := settings.LabelBytes.Check(config, "The size of a label", len(key)+len(value)); err != nil {
			return err
		}
		if key == "" || key != strings.TrimSpace(key) || strings.Contains(key, "=") || strings.ContainsFunc(key+value, unicode.IsControl) {
			return fault.New(fault.Invalid, "The label %q is not valid.", key).
				WithHint("A key is not empty, has no = and no space at either end. Neither key nor value has control characters.")
		}
	}
	return nil
}

// checkEnv never quotes a value, which may be a secret.
func checkEnv(env map[string]string, config *settings.Config) error {
	total := 0
	for name, value := range env {
		total += len(name) + len(value)
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '=' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
			name, _, _ = strings.Cut(name, "=")
			return fault.New(fault.Invalid, "The name of the variable %.80q in env is not valid.", name).
				WithHint("A name is not empty, and has no =, spaces or control characters.")
		}
		if strings.ContainsRune(value, 0) {
			return fault.New(fault.Invalid, "The value of %.80s in env has a NUL, which no variable can hold.", name)
		}
	}
	return settings.EnvBytes.Check(config, "The size of env", total)
}
