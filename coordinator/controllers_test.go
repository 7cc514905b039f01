package coordinator

import (
	"reflect"
	"slices"
	"testing"

	"github.com/handover-dev/handover/internal/clients/kubecache"
)

// It goes by reflection, so that a new kind of handler cannot be forgotten.
func TestEveryHandlerIsJoined(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[kubecache.Handlers]()) {
		var heard []string
		listener := func(name string) (on kubecache.Handlers) {
			reflect.ValueOf(&on).Elem().FieldByIndex(field.Index).Set(reflect.MakeFunc(field.Type, func([]reflect.Value) []reflect.Value {
				heard = append(heard, name)
				return nil
			}))
			return on
		}
		all := joinHandlers(joinHandlers(listener("handovers"), kubecache.Handlers{}), listener("guards"))
		var arguments []reflect.Value
		for argument := range field.Type.Ins() {
			arguments = append(arguments, reflect.Zero(argument))
		}
		if reflect.ValueOf(all).FieldByIndex(field.Index).Call(arguments); !slices.Equal(heard, []string{"handovers", "guards"}) {
			t.Errorf("%s was heard by %v", field.Name, heard)
		}
	}
}
