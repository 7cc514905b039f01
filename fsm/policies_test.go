package fsm

import "testing"

func TestAScaledObjectThatIsTunedWhileSettlingLosesOurPolicy(t *testing.T) {
	a := &autoscaler{Autoscaler: Autoscaler{Object: Object{Kind: KindScaledObject}, ScaleDown: "Max", Tuned: true}}
	if up, down := usersPolicies(a, Undo{AddedBehavior: true}); up != "" || down != "" {
		t.Errorf("its user is said to have written %q and %q", up, down)
	}
}
