package election

import "testing"

func TestOfTwoInstallsAtMostOneStandsBack(t *testing.T) {
	laptop := func(namespaces ...string) install {
		return install{Holder{}.Watching(namespaces, ""), "default"}
	}
	chart := func(selector string, namespaces ...string) install {
		return install{Holder{Namespace: "handover"}.Watching(namespaces, selector), "handover"}
	}
	blind, earlier := laptop(), install{Holder{Namespace: "handover"}, "handover"}
	blind.CannotSeeRivals = true
	for name, c := range map[string]struct {
		first, second install
		// displaces is that the second stands back. The first never does.
		displaces bool
	}{
		"the chart, and a laptop":            {chart(""), laptop(), true},
		"a laptop that watches more":         {laptop(), chart("", "shop"), true},
		"a laptop that cannot see the other": {blind, chart(""), true},
		"two laptops":                        {laptop(), install{laptop().Holder, "other"}, true},
		"other namespaces":                   {chart("", "shop"), laptop("search"), false},
		"namespaces that overlap":            {chart("", "shop", "a"), laptop("shop", "b"), false},
		"a shard":                            {chart("shard=east"), laptop("shop"), false},
		"a release that does not say":        {earlier, laptop(), false},
	} {
		if c.first.displaces(c.second) != c.displaces || c.second.displaces(c.first) {
			t.Errorf("%s: the second stands back: %t; the first: %t", name, c.first.displaces(c.second), c.second.displaces(c.first))
		}
	}
}
