package kube

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestCallersShareOnlyAListThatHasNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		lists := newPodLists(func(_ context.Context, namespace, selector string) ([]*PodReport, error) {
			<-answer
			return []*PodReport{{Meta: Meta{Namespace: namespace, Name: selector}}}, nil
		})
		var got [6]string
		for i, call := range [][2]string{{"a", "n=0"}, {"a", "n=1"}, {"a", "n=2"}, {"a", "other=3"}, {"a", "n=4"}, {"b", "n=5"}} {
			go func() {
				pods, _ := lists.atLeast(t.Context(), call[0], call[1])
				got[i] = pods[0].Namespace + ": " + pods[0].Name
			}()
			synctest.Wait()
		}
		close(answer)
		synctest.Wait()
		const shared = "a: n in (2,4)"
		if want := [6]string{"a: n=0", "a: n=1", shared, "a: other=3", shared, "b: n=5"}; got != want || len(lists.running)+len(lists.next) > 0 {
			t.Errorf("got %q, want %q, and left are %v", got, want, lists.running)
		}
	})
}
