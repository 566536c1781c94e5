//go:build guest && linux

package policy

import (
	"fmt"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func (s *scene) alertSuspends(t *testing.T) {
	s.Set(t, "guards.suspend_on_alert", true)
	defer s.Set(t, "guards.suspend_on_alert", false)
	s.expect(t, fetch("shop.test"), "200")
	<-s.start(t, fetch("once.test"))
	rig.Eventually(t, patience, func() error {
		if view := s.view(t); !view.Suspended || !view.Held {
			return fmt.Errorf("it runs on: %+v", view)
		}
		return nil
	})
	s.shows(t, client.KindLifecycle, "Held for the owner")

	_, resumed := s.Agent.Resume(t.Context(), s.id)
	_, restarted := s.Agent.Restart(t.Context(), s.id)
	_, resized := s.Agent.Resize(t.Context(), s.id, client.ResizeRequest{CPUs: 1})
	_, shortened := s.Agent.SetLifetime(t.Context(), s.id, client.LifetimeRequest{LifetimeS: 1})
	for _, err := range []error{resumed, restarted, resized, shortened, s.Agent.Delete(t.Context(), s.id)} {
		if !client.IsCode(err, client.CodeForbidden) {
			t.Errorf("the agent was not refused: %v", err)
		}
	}
	s.belljar(t, "resume")
	s.expect(t, fetch("shop.test"), "200")
}
