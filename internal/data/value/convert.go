package value

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"
)

// From turns a Go value into a value. Times become RFC 3339 text, and maps are ordered by name.
func From(v any) (any, error) {
	switch v := v.(type) {
	case nil, bool, string, int, Number, Bytes, *Object:
		return v, nil
	case Object:
		return &v, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%v is not a number that JSON can hold", v)
		}
		return number(formatFloat(v)), nil
	case []byte:
		return FromBytes(v), nil
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	case time.Duration:
		return v.String(), nil
	case []any:
		return fromList(reflect.ValueOf(v))
	case json.Marshaler:
		return fromJSON(v)
	}
	switch r := reflect.ValueOf(v); r.Kind() {
	case reflect.Slice, reflect.Array:
		return fromList(r)
	case reflect.Map:
		return fromMap(r)
	default:
		return fromJSON(v)
	}
}

func fromJSON(v any) (any, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return ParseJSON(data)
}

func fromList(r reflect.Value) (any, error) {
	list := make([]any, r.Len())
	for i := range list {
		var err error
		if list[i], err = From(r.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func fromMap(r reflect.Value) (any, error) {
	fields := map[string]any{}
	for key, field := range r.Seq2() {
		v, err := From(field.Interface())
		if err != nil {
			return nil, err
		}
		fields[fmt.Sprint(key.Interface())] = v
	}
	object := NewObject()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		object.Set(key, fields[key])
	}
	return object, nil
}
