package settings

import (
	"cmp"

	"belljar/app/client"
)

// Defaults returns req with whatever it leaves out taken from c.
func (c *Config) Defaults(req client.CreateRequest) client.CreateRequest {
	req.Image = cmp.Or(req.Image, DefaultImage.In(c))
	req.On = cmp.Or(req.On, DefaultOn.In(c))
	req.Profile = cmp.Or(req.Profile, DefaultProfile.In(c))
	req.Runtime = cmp.Or(req.Runtime, DefaultRuntime.In(c))
	req.CPUs = cmp.Or(req.CPUs, DefaultCPUs.In(c))
	req.MemoryMB = cmp.Or(req.MemoryMB, DefaultMemoryMB.In(c))
	req.DiskGB = cmp.Or(req.DiskGB, DefaultDiskGB.In(c))
	req.OnExpire = cmp.Or(req.OnExpire, DefaultOnExpire.In(c))
	req.QueueS = cmp.Or(req.QueueS, DefaultQueueS.In(c))
	req.Screen = cmp.Or(req.Screen, &client.Screen{Width: DefaultScreenWidth.In(c), Height: DefaultScreenHeight.In(c)})
	req.Persistent = cmp.Or(req.Persistent, new(DefaultPersistent.In(c)))
	// A default must never be what deletes a sandbox that was meant to last.
	idle, lifetime := DefaultIdleS.In(c), DefaultLifetimeS.In(c)
	if *req.Persistent {
		idle, lifetime = 0, 0
	}
	req.IdleS = cmp.Or(req.IdleS, &idle)
	req.LifetimeS = cmp.Or(req.LifetimeS, &lifetime)
	return req
}

// Overrides is Defaults for only what this process's environment sets. A client
// sends these itself, as a daemon that already runs cannot see its variables.
func (c *Config) Overrides(req client.CreateRequest) client.CreateRequest {
	full := c.Defaults(req)
	for s := range c.environment {
		switch s {
		case DefaultImage.Setting:
			req.Image = full.Image
		case DefaultProfile.Setting:
			req.Profile = full.Profile
		case DefaultOn.Setting:
			req.On = full.On
		case DefaultRuntime.Setting:
			req.Runtime = full.Runtime
		case DefaultCPUs.Setting:
			req.CPUs = full.CPUs
		case DefaultMemoryMB.Setting:
			req.MemoryMB = full.MemoryMB
		case DefaultDiskGB.Setting:
			req.DiskGB = full.DiskGB
		case DefaultScreenWidth.Setting, DefaultScreenHeight.Setting:
			req.Screen = full.Screen
		case DefaultPersistent.Setting:
			req.Persistent = full.Persistent
		case DefaultIdleS.Setting:
			req.IdleS = full.IdleS
		case DefaultLifetimeS.Setting:
			req.LifetimeS = full.LifetimeS
		case DefaultOnExpire.Setting:
			req.OnExpire = full.OnExpire
		case DefaultQueueS.Setting:
			req.QueueS = full.QueueS
		}
	}
	return req
}
