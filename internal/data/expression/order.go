package expression

import (
	"cmp"
	"errors"
	"slices"

	"github.com/undercover/undercover/internal/data/value"
)

func sort(args ...any) (any, error) {
	order, err := ordering(args)
	if err != nil {
		return nil, err
	}
	return ofList(func(list []any) (any, error) {
		return slices.SortedStableFunc(slices.Values(list), order), nil
	})(args[0])
}

// ordering reads the optional second argument of a sort.
func ordering(args []any) (func(a, b any) int, error) {
	switch {
	case len(args) == 1, len(args) == 2 && args[1] == "asc":
		return compare, nil
	case len(args) == 2 && args[1] == "desc":
		return func(a, b any) int { return compare(b, a) }, nil
	}
	return nil, errors.New(`a sort takes a list, and perhaps "asc" or "desc"`)
}

// keyed is an item of a list, with what the predicate of sortBy or groupBy gave for it.
type keyed struct{ item, key any }

// keyedItems reads the result of withKeys.
func keyedItems(pairs any) (items []keyed) {
	for _, pair := range pairs.([]any) {
		both := pair.([]any)
		items = append(items, keyed{both[0], both[1]})
	}
	return items
}

func sortBy(args ...any) (any, error) {
	order, err := ordering(args)
	if err != nil {
		return nil, err
	}
	items := keyedItems(args[0])
	slices.SortStableFunc(items, func(a, b keyed) int { return order(a.key, b.key) })
	sorted := make([]any, len(items))
	for i, each := range items {
		sorted[i] = each.item
	}
	return sorted, nil
}

// groupBy gives an object of lists, in the order that the keys first come in. Keys that are equal,
// such as 1.1 and 1.10, share the name that the first has as text.
func groupBy(args ...any) (any, error) {
	groups := value.NewObject()
	names := map[string]string{}
	for _, each := range keyedItems(args[0]) {
		key, errKey := value.From(each.key)
		item, errItem := value.From(each.item)
		if err := cmp.Or(errKey, errItem); err != nil {
			return nil, err
		}
		same := sameness(key)
		if _, known := names[same]; !known {
			names[same] = groupName(key)
		}
		group, _ := groups.Get(names[same]).([]any)
		groups.Set(names[same], append(group, item))
	}
	return groups, nil
}

func groupName(key any) string {
	if key == nil {
		return "null"
	}
	return value.Text(key)
}
