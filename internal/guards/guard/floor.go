package guard

import (
	"encoding/json"
	"fmt"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

// This file is the repair of ScaleIgnored. It moves spec.autoscaler.minReplicas,
// the floor, which is the one field that such an operator obeys.

const floorRecordVersion = 1

// floorRecord is a stored format. It stays the same while the floor moves, since
// an operator may copy each change of an annotation into its pod template.
// Whether the floor is still ours is told by field ownership instead.
type floorRecord struct {
	Version     int    `json:"version"`
	MinReplicas *int32 `json:"minReplicas"`
}

// originalFloor reads the user's own value. A record of another version is left alone.
func originalFloor(o *kube.ScaleInfo) (original int32, ok bool) {
	text, marked := o.Annotations[keys.Repaired]
	if !marked {
		return 0, false
	}
	var record floorRecord
	if json.Unmarshal([]byte(text), &record) != nil || record.Version != floorRecordVersion || record.MinReplicas == nil || *record.MinReplicas < 0 {
		return 0, false
	}
	return *record.MinReplicas, true
}

// raisedFrom returns the user's value while a higher one of ours stands in its place.
func raisedFrom(o *kube.ScaleInfo) (original int32, raised bool) {
	original, ok := originalFloor(o)
	return original, ok && o.Floor != nil && o.FloorRepaired && *o.Floor > original
}

func moveFloor(o *kube.ScaleInfo, verb string, to int32) *Repair {
	return repairOf(o, fmt.Sprintf("%s spec.autoscaler.minReplicas of %s from %d to %d", verb, named(o.Ref()), *o.Floor, to),
		kube.Set(to, "spec", "autoscaler", "minReplicas"))
}

func raiseFloor(o *kube.ScaleInfo, to int32) *Repair {
	record, _ := json.Marshal(floorRecord{floorRecordVersion, o.Floor}) // two numbers
	repair := moveFloor(o, "raise", to)
	repair.Edits = append(repair.Edits, o.Annotate(keys.Repaired, string(record)))
	return repair
}

func (s *indexedView) step(o *kube.ScaleInfo, repair *Repair, effort Effort, atOnce bool) []Fault {
	f := s.faultOf(ScaleIgnored, o, "", "")
	repair.Effort = effort
	f.Step, f.Proven, f.Repair = repair.Does, atOnce, repair
	return []Fault{f}
}

// adjustFloor goes up at once, and down slowly. A raised floor hides how far
// demand has fallen: the HPA says only that it would like fewer.
func (s *indexedView) adjustFloor(h *kube.HPA, o *kube.ScaleInfo, original, wanted int32, lags bool) []Fault {
	switch floor := *o.Floor; {
	case lags && wanted > floor:
		return s.step(o, moveFloor(o, "raise", wanted), Adjust, true)
	case wanted < floor && wanted > 0 && h.Min() < floor:
		// This HPA does not take its minimum from the floor, so it shows the demand itself.
		return s.step(o, moveFloor(o, "lower", max(wanted, original)), Adjust, false)
	case h.Activity.AtFloor && h.Min() == floor:
		return s.step(o, moveFloor(o, "lower", floor-1), Adjust, false)
	}
	return nil
}

// giveBack ends a repair: when it is no longer asked for, when the floor is
// back at the user's value, or when the user has written a new one.
func (s *indexedView) giveBack(o *kube.ScaleInfo, repairing bool) []Fault {
	// Workloads get copies of their owner's annotations.
	if _, ours := originalFloor(o); !ours || o.Deleting || s.fromFiles() || o.Ref().GroupKind().Group == kube.DeploymentKind.Group {
		return nil
	}
	switch original, raised := raisedFrom(o); {
	case !raised:
		return s.step(o, repairOf(o, "remove "+keys.Repaired+" from "+named(o.Ref()), o.Release(keys.Repaired)...), Tidy, true)
	case !repairing:
		return s.step(o, moveFloor(o, "restore", original), Adjust, false)
	}
	return nil
}
