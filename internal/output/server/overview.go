package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/handover-dev/handover/internal/output/status"
)

const (
	defaultLimit = "50"
	// highestLimit bounds an answer, and with it the page.
	highestLimit = 500
	longestWords = 256
)

func (s Sources) overview(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), defaultLimit))
	search := status.Search{Words: query.Get("q"), Group: status.Group(query.Get("group")), Limit: limit, Open: query["open"]}
	switch {
	case err != nil || limit < 0 || limit > highestLimit:
		http.Error(w, fmt.Sprintf("limit must be a number from 0 to %d", highestLimit), http.StatusBadRequest)
	case len(search.Open) > highestLimit:
		http.Error(w, fmt.Sprintf("open may be given at most %d times", highestLimit), http.StatusBadRequest)
	case search.Group != "" && !search.Group.Known():
		http.Error(w, "group must be stalled, unhealthy, waiting, moving, steady or findings", http.StatusBadRequest)
	case utf8.RuneCountInString(search.Words) > longestWords:
		http.Error(w, fmt.Sprintf("q must be at most %d characters", longestWords), http.StatusBadRequest)
	case s.awaitChange(w, r, pageWait):
		reply(w, s.Latest.Overview(search, time.Now()))
	}
}
