package sdk

import (
	"fmt"
	"reflect"
)

// checkMethods finds what the compiler cannot, as a Step is any value. A Save that is declared wrongly
// would never be called, and nobody would notice before the model is lost.
func checkMethods(step Step) error {
	_, processes := step.(Processor)
	_, ticks := step.(Ticker)
	if !processes && !ticks {
		return fmt.Errorf("a step of type %T has neither a Process nor a Tick method as the SDK declares them", step)
	}
	methods := reflect.TypeOf(step)
	if methods.Kind() != reflect.Pointer {
		methods = reflect.PointerTo(methods)
	}
	// The names are constants, or the linker would keep every method of every type in the program.
	_, saves := methods.MethodByName("Save")
	_, restores := methods.MethodByName("Restore")
	_, savesSources := methods.MethodByName("SaveSource")
	_, stateful := step.(Stateful)
	_, bySource := step.(SourceStateful)
	switch {
	case savesSources && !bySource:
		return fmt.Errorf("a step of type %T has SaveSource, but not all the methods of sdk.SourceStateful as the SDK declares them", step)
	case stateful:
	case methods.Implements(reflect.TypeFor[Stateful]()):
		return fmt.Errorf("a step of type %T has Save and Restore only as a pointer: return a pointer", step)
	case saves || restores:
		return fmt.Errorf("a step of type %T needs both Save() ([]byte, error) and Restore([]byte) error, or neither", step)
	}
	return nil
}
