package settings

// The caps on what is prepared before a sandbox is asked for.
var (
	Templates    = limitFromZero("templates", 4, "[Templates](warm-starts.md) and spares kept; the least recently used goes first. With 0, every sandbox boots afresh.")
	TemplateDays = limit("template_days", 14, "Days that an unused template is kept.")
	SpareIdleS   = limit("spare_idle_s", 1800, "Seconds that an unused spare is kept.")
	Pools        = limit("pools", 32, "Pools.")
	PoolSize     = limit("pool_size", 64, "A pool's `size` and `max`.")
	PoolIdleS    = limit("pool_idle_s", 300, "Seconds for which each request adds one to the sandboxes that a pool wants, up to its `max`.")
)

// limitFromZero is limit for what can be turned off.
func limitFromZero(name string, value int, meaning string) Limit {
	l := Limit{define(limitPrefix+name, value, meaning, between(0, maxLimit))}
	Limits = append(Limits, l)
	return l
}
