package simulation

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// stories are handovers whose every write is on file, for a person to read.
// Unless a story says otherwise, blue has 6 replicas under one HPA of 2 to 10.
var stories = map[string]struct {
	vary  func(*setup)
	moves []move
}{
	"lone-hpa":                   {nil, []move{{"release", 0, 0}}},
	"hpa-per-slot":               {func(s *setup) { s.Layout = hpaPerSlot }, []move{{"release", 0, 0}}},
	"no-hpa":                     {func(s *setup) { s.Layout = noHPA }, []move{{"release", 0, 0}}},
	"full-surge":                 {func(s *setup) { s.Surge, s.DrainStep = 100, 1 }, []move{{"release", 0, 0}}},
	"never-ready":                {nil, []move{{"release a broken image", 0, 0}}},
	"rollback":                   {func(s *setup) { s.RollBack = true }, []move{{"release a broken image", 0, 0}}},
	"quota":                      {nil, []move{{"a quota", 0, 0}, {"release", 0, 0}}},
	"quota-with-max-unavailable": {func(s *setup) { s.Unavailable = 1 }, []move{{"a quota", 0, 0}, {"release", 0, 0}}},
	"pod-never-ends":             {func(s *setup) { s.Surge = 100 }, []move{{"pods stop ending, or end again", 0, 0}, {"release", 0, 0}}},
	"late-write":                 {nil, []move{{"the load changes", 8, 0}, {"the HPA begins a sync", 0, 0}, {"release", 0, 0}}},
	"pause-unconfirmed":          {nil, []move{{"the HPA controller stops, or starts", 0, 0}, {"release", 0, 0}}},
	"self-heal":                  {nil, []move{{"GitOps reverts an HPA for ever", 0, 0}, {"release", 0, 0}}},
	"service-on-old-slot":        {nil, []move{{"a Service selects one slot", 0, 0}, {"release", 0, 0}}},
	"manifest-shrinks-old-slot":  {nil, []move{{"release", 0, 30}, {"a manifest sets replicas", 4, 0}}},
	"idle-slot-gets-replicas":    {nil, []move{{"a manifest sets replicas", 7, 0}}},
	"one-edit-to-both":           {nil, []move{{"release", 0, 30}, {"give a slot its twin's image", 0, 0}}},
	"three-reversals": {nil, []move{
		{"release", 0, 90}, {"name or switch to a slot", 0, 40}, {"name or switch to a slot", 1, 40}, {"name or switch to a slot", 0, 0},
	}},
	"abort":                 {func(s *setup) { s.Naming = declared }, []move{{"release", 0, 90}, {"abort", 0, 0}}},
	"hold":                  {nil, []move{{"release", 0, 90}, {"hold", 0, 0}}},
	"restore":               {nil, []move{{"release", 0, 90}, {"restore", 0, 0}}},
	"store-lost":            {nil, []move{{"release", 0, 90}, {"the store is lost", 0, 0}}},
	"missed-release":        {nil, []move{{"release", 0, 0}, {"the store is lost", 0, 0}}},
	"scale-up-only":         {nil, []move{{"release", 0, 90}, {"the load changes", 11, 0}}},
	"paused":                {func(s *setup) { s.ScaleUpOnly = false }, []move{{"release", 0, 90}, {"the load changes", 11, 0}}},
	"steps":                 {func(s *setup) { s.Steps = true }, []move{{"release", 0, 0}}},
	"failed-check":          {func(s *setup) { s.Steps, s.RollBack = true, true }, []move{{"the check changes its verdict", 1, 0}, {"release", 0, 0}}},
	"check-with-no-answer":  {func(s *setup) { s.Steps = true }, []move{{"the check changes its verdict", 2, 0}, {"release", 0, 0}}},
	"service-switch":        {func(s *setup) { s.Service = true }, []move{{"release", 0, 0}}},
	"service-switched-back": {func(s *setup) { s.Service = true }, []move{{"release", 0, 0}, {"time passes", 2, 0}, {"abort", 0, 0}}},
	"stalling-operator":     {func(s *setup) { s.Naming, s.Surge, s.DrainStep = stallingOperator, 100, 1 }, []move{{"release", 0, 0}}},
	"moving-operator":       {func(s *setup) { s.Naming, s.Surge, s.DrainStep = movingOperator, 100, 1 }, []move{{"release", 0, 0}}},
	"warm-up":               {func(s *setup) { s.WarmUp = true }, []move{{"release", 0, 0}}},
	"late-rise":             {nil, lateSync(8)},
	"late-fall":             {nil, lateSync(1)},
	"rise-at-a-gate":        {func(s *setup) { s.Steps, s.WarmUp = true, true }, []move{{"release", 0, 0}, {"time passes", 1, 0}, {"the load changes", 9, 0}}},
	"service-reverted":      {func(s *setup) { s.Service = true }, []move{{"release", 0, 0}, {"time passes", 1, 0}, {"GitOps reverts the Service", 9, 0}}},
}

// lateSync has a sync for a load of arg + 1 write its count long after the freeze.
func lateSync(arg int) []move {
	return []move{{"a sync of the HPA hangs", arg, 0}, {"release", 0, 90}, {"the HPA controller stops, or starts", 0, 0}, {"the HPA begins a sync", 0, 0}}
}

func TestTranscripts(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			s := setup{Replicas: 6, Surge: 25, SurgePercent: true, ScaleUpOnly: true, Seed: 1}
			if story.vary != nil {
				story.vary(&s)
			}
			var transcript strings.Builder
			if w := play(s, story.moves, &transcript); w.failure != "" {
				t.Fatalf("%s\n%s", w.failure, abridged(transcript.String()))
			}
			path := filepath.Join("testdata", name+".txt")
			if *update {
				if err := os.WriteFile(path, []byte(transcript.String()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), transcript.String()); diff != "" {
				t.Errorf("%s differs (-on file +now); if that is right, run with -update:\n%s", path, diff)
			}
		})
	}
}
