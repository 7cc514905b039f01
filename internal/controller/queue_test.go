package controller

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

func TestChangesAreGatheredAndASlowNamespaceRestsLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		q, began := NewQueue(ctx, "the guards", zerolog.Nop()), time.Now()
		q.Took("huge", time.Second)
		q.WakeAt("later", began.Add(time.Minute))
		for _, namespace := range []string{"huge", "shop", "shop"} {
			q.Wake(namespace)
		}
		var rounds []string
		q.Run(1, func(namespace string) { rounds = append(rounds, namespace+" "+time.Since(began).String()) })
		if want := []string{"shop 200ms", "huge 10s", "later 1m0s"}; !slices.Equal(rounds, want) {
			t.Errorf("got %v, want %v", rounds, want)
		}
	})
}

func TestABugEndsOnlyItsRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		var log strings.Builder
		q, rounds := NewQueue(ctx, "the guards", zerolog.New(&log)), 0
		q.Wake("shop")
		q.Run(1, func(namespace string) {
			if rounds++; rounds == 1 {
				q.Wake(namespace)
				panic("out of range")
			}
		})
		if rounds != 2 || !strings.Contains(log.String(), "a bug stops the guards in this namespace; all else goes on: out of range") {
			t.Errorf("%d rounds, and the log has %s", rounds, &log)
		}
	})
}
