// Package once keeps what has been worked out, by name.
package once

import "sync"

// For calls work the first time that a name is asked for. Those who ask meanwhile wait for its result.
func For[T any](results *sync.Map, name any, work func() (T, error)) (T, error) {
	result, _ := results.LoadOrStore(name, sync.OnceValues(work))
	return result.(func() (T, error))()
}
