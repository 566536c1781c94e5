// Package bench measures Belljar beside baselines, all in one guest and one run.
package bench

import (
	"context"
	"math"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/hypervisor"
)

// Result is one figure. With a Baseline, Ratio is how many times better Value
// is, and Target is the least Ratio. Without one, Value must stay under Target.
// A figure that is only reported has no Target.
type Result struct {
	Name     string   `json:"name"`
	Value    float64  `json:"value"`
	Unit     string   `json:"unit"`
	Baseline *float64 `json:"baseline"`
	Ratio    *float64 `json:"ratio"`
	Target   *float64 `json:"target"`
	Met      *bool    `json:"met"`
}

type group struct {
	name string
	run  func(context.Context, *lab) ([]Result, error)
}

var groups = []group{{"step", measureSteps}, {"guards", measureGuards}, {"agents", measureAgents}, {"idle", measureIdle}, {"start", measureStarts}, {"images", measureImages}}

// Groups lists the groups of figures, in the order in which they run.
func Groups() []string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return names
}

// Options say what to measure.
type Options struct {
	// Groups is all of them if it is empty.
	Groups []string
	// Program is the belljar program, which is started on a home of its own.
	Program string
	// Images is the image store, in which the "bench" image is built if need be.
	Images string
	// Backends are those of Program.
	Backends []hypervisor.Backend
	Progress func(client.Progress)
}

// Run measures the groups in one guest, but for those of starts and images, which have a daemon each.
func Run(ctx context.Context, o Options) ([]Result, error) {
	for _, name := range o.Groups {
		if !slices.Contains(Groups(), name) {
			return nil, fault.New(fault.Invalid, "There is no group of figures called %q.", name).WithHint("Use %s.", strings.Join(Groups(), " or "))
		}
	}
	var shared, alone []group
	for _, g := range groups {
		switch {
		case len(o.Groups) > 0 && !slices.Contains(o.Groups, g.name):
		case g.name == "start", g.name == "images":
			alone = append(alone, g)
		default:
			shared = append(shared, g)
		}
	}
	results, err := measure(ctx, o, "bench", shared)
	if err != nil {
		return nil, err
	}
	if len(o.Groups) == 0 || slices.Contains(o.Groups, "idle") {
		tray, err := measureTray(ctx, o)
		if err != nil {
			return nil, err
		}
		results = append(results, tray...)
	}
	for _, g := range alone {
		found, err := measure(ctx, o, "", []group{g})
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return results, nil
}

// measure runs groups in a new daemon that has one sandbox of the image.
func measure(ctx context.Context, o Options, image string, groups []group) ([]Result, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	l, err := openLab(ctx, o)
	if err != nil {
		return nil, err
	}
	defer l.close()
	if err := l.boot(ctx, image); err != nil {
		return nil, err
	}
	var results []Result
	for _, g := range groups {
		found, err := g.run(ctx, l)
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return results, nil
}

// faster compares times. A target of 0 is none.
func faster(name string, ms, baseline, target float64) Result {
	return compare(name, "ms", ms, baseline, baseline/ms, target)
}

// share compares throughputs.
func share(name string, speed, baseline, target float64) Result {
	return compare(name, "MiB/s", speed, baseline, speed/baseline, target)
}

func compare(name, unit string, value, baseline, ratio, target float64) Result {
	r := Result{Name: name, Value: round(value), Unit: unit, Baseline: new(round(baseline)), Ratio: new(round(ratio))}
	if target > 0 {
		r.Target, r.Met = &target, new(ratio >= target)
	}
	return r
}

func under(name, unit string, value, target float64) Result {
	return Result{Name: name, Value: round(value), Unit: unit, Target: &target, Met: new(value < target)}
}

func round(x float64) float64 { return math.Round(x*100) / 100 }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
