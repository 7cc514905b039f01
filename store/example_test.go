package store_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/store"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A state and its history outlast the process that saved them.
func Example() {
	dir, err := os.MkdirTemp("", "handover-example-")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	s, _, err := store.Open(dir, nil)
	check(err)
	check(s.Save(store.Change{
		Key:         "shop/web",
		State:       &fsm.State{Phase: fsm.Steady, Active: "green"},
		Transitions: []fsm.Transition{{From: fsm.Settling, To: fsm.Steady}},
	}))
	check(s.Close())

	s, states, err := store.Open(dir, nil)
	check(err)
	history, err := s.History("shop/web")
	check(err)
	fmt.Println("active:", states["shop/web"].Active)
	fmt.Println("last move:", history[0].From, "to", history[0].To)
	check(s.Close())
	// Output:
	// active: green
	// last move: Settling to Steady
}

// A damaged file is no error: it is set aside, and the store begins empty.
func ExampleOpen_damaged() {
	dir, err := os.MkdirTemp("", "handover-example-")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	check(os.WriteFile(filepath.Join(dir, "handover.db"), nil, 0o600))

	s, states, err := store.Open(dir, func(_ string, cause error) { fmt.Println(cause) })
	check(err)
	fmt.Println("states:", len(states), "set aside:", s.Health().SetAside)
	check(s.Close())
	// Output:
	// the file is damaged: it is empty
	// states: 0 set aside: 1
}

// When Files rises, the caller has to save all its states again.
func ExampleStore_Health() {
	dir, err := os.MkdirTemp("", "handover-example-")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	s, _, err := store.Open(dir, nil)
	check(err)
	before := s.Health()

	check(os.Remove(filepath.Join(dir, "handover.db")))
	check(s.Save(store.Change{Key: "shop/web", State: &fsm.State{Phase: fsm.Steady}}))
	if now := s.Health(); now.Err == nil && now.Files > before.Files && now.Bytes > 0 {
		fmt.Println("a new file was begun")
	}
	check(s.Close())
	// Output: a new file was begun
}
