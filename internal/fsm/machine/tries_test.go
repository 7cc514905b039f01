package machine

import (
	"testing"
	"time"
)

func TestHelmMayRevertMoreOftenThanOthersButNotWithoutEnd(t *testing.T) {
	for writer, want := range map[string]int{"argocd-controller": 3, Helm: 23} {
		var s State
		now, reverts := time.Unix(1000, 0), 0
		for ; !s.Reverts.UsedUp() && reverts < 100; reverts++ {
			s.CountRevert(writer, now)
		}
		if reverts != want {
			t.Errorf("Handover stops after %d reverts by %s, want %d", reverts, writer, want)
		}
		if s = s.At(now.Add(RevertMemory)); s.Reverts.Count+s.HelmReverts.Count > 0 {
			t.Errorf("the reverts by %s still count after %s", writer, RevertMemory)
		}
	}
}
