package tray

import (
	"math"
	"time"
)

// forecast tells how far a row of steps has come, and how long the rest will take.
type forecast struct {
	// usual is how long each step takes if nothing better is known.
	usual        []time.Duration
	step         int
	began, since time.Time
	// part is how much of the present step is done, from 0 to 1, if the step can tell.
	part    float64
	percent int
}

func newForecast(now time.Time, usual ...time.Duration) *forecast {
	return &forecast{usual: usual, began: now, since: now}
}

func (f *forecast) next(now time.Time) { f.step, f.since, f.part = f.step+1, now, 0 }

// at never gives a lower percent than before, nor 100.
func (f *forecast) at(now time.Time) (percent int, left time.Duration) {
	spent := now.Sub(f.since)
	// A step that is overdue is taken to need a quarter more.
	left = max(f.usual[f.step]-spent, spent/4)
	if f.part > 0 {
		// The step's own pace counts for more as it goes on.
		trust := min(1, 4*f.part)
		left = time.Duration(trust*float64(spent)*(1-f.part)/f.part + (1-trust)*float64(left))
	}
	for _, later := range f.usual[f.step+1:] {
		left += later
	}
	if all := now.Sub(f.began); all > 0 {
		f.percent = min(99, max(f.percent, int(100*all/(all+left))))
	}
	return f.percent, left
}

// says is at, with the time in words. It promises none for a step that is well overdue and cannot tell its pace.
func (f *forecast) says(now time.Time) (percent int, left string) {
	percent, rest := f.at(now)
	if f.part == 0 && now.Sub(f.since) > f.usual[f.step]+30*time.Second {
		return percent, "Still working. This is taking longer than usual."
	}
	return percent, timeLeft(rest)
}

func timeLeft(left time.Duration) string {
	if left < 50*time.Second {
		return "Less than a minute left"
	}
	return "About " + count(int(math.Round(left.Minutes())), "minute", "minutes") + " left"
}
