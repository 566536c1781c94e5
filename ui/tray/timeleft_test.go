package tray

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheBarNeverGoesBackAndASteadyStepIsForetold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(0, 0)
		f, last := newForecast(now, time.Second, time.Minute, time.Second), 0
		for range 30 {
			now = now.Add(time.Duration(rapid.Int64Range(0, int64(time.Minute)).Draw(t, "gap")))
			if f.part = float64(rapid.IntRange(0, 100).Draw(t, "percent")) / 100; f.step < 2 && rapid.Bool().Draw(t, "next") {
				f.next(now)
			}
			percent, left := f.at(now)
			require.True(t, last <= percent && percent < 100 && left >= 0, "%d%% after %d%%, %v", percent, last, left)
			last = percent
		}
	})
	f := newForecast(time.Unix(0, 0), time.Minute)
	f.part = 0.4
	percent, left := f.at(time.Unix(120, 0))
	require.InDelta(t, 40, percent, 1)
	require.Equal(t, "About 3 minutes left", timeLeft(left))
}

func TestAnOverdueStepPromisesNoTime(t *testing.T) {
	f := newForecast(time.Unix(0, 0), time.Minute)
	_, left := f.says(time.Unix(70, 0))
	require.Equal(t, "Less than a minute left", left)
	_, left = f.says(time.Unix(100, 0))
	require.Contains(t, left, "longer than usual")
}
