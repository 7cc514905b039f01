package kube

import "testing"

func TestOneSelectorServesBothSlotsWhereItCan(t *testing.T) {
	for own, want := range map[[2]string][2]string{
		{"app=web,slot=blue", "app=web,slot=green"}: {"app in (web),slot in (blue,green)", "app in (web),slot in (blue,green)"},
		{"app=web,tier in (a)", "app=web,new=true"}: {"app in (web)", "app in (web)"},
		{"blue=true", "green=true"}:                 {"blue=true", "green=true"},
		{"slot notin (green)", "slot notin (blue)"}: {"slot notin (green)", "slot notin (blue)"},
		{"app=web", ""}: {"app=web", ""},
	} {
		slots := [2]*Deployment{{Selector: own[0]}}
		if own[1] != "" {
			slots[1] = &Deployment{Selector: own[1]}
		}
		if got := podSelectors(slots); got != want {
			t.Errorf("%q: got %q, want %q", own, got, want)
		}
	}
}
