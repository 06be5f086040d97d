package interp

import (
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// CheckCorrection refuses a person's edit of a failed record that has lost a field which the
// integration reads, or gained one that nothing reads. Either is a slip that would write null.
func CheckCorrection(in *config.Integration, before, after *value.Object) error {
	named, whole := append(config.Names(in.From.Types), in.From.Key), in.Map == nil
	for _, template := range append(in.To.Request(), in.Map, in.To.Response) {
		for _, ref := range template.Refs() {
			if ref.Name == "record" {
				named, whole = append(named, ref.Field), whole || ref.Field == ""
			}
		}
	}
	among := func(names []string, name string) bool {
		place, _ := (&records.Fields{Names: names}).Find(name)
		return place >= 0
	}
	for _, name := range named {
		if name != "" && among(before.Keys(), name) && !among(after.Keys(), name) {
			return fmt.Errorf("it has no field %q. To empty a field, give it null", name)
		}
	}
	for _, name := range after.Keys() {
		if !whole && !among(named, name) && !among(before.Keys(), name) {
			return fmt.Errorf("the integration reads no field %q", name)
		}
	}
	return nil
}
