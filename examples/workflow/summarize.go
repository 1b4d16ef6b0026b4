// Package summarize is a function of the example workflow.
package summarize

import (
	"errors"
	"fmt"
	"math"
)

// Handler returns the mean and the peak of a list of numbers.
func Handler(params map[string]any) (any, error) {
	values, _ := params["values"].([]any)
	if len(values) == 0 {
		return nil, errors.New("values: want a list of numbers")
	}
	sum, peak := 0.0, math.Inf(-1)
	for _, value := range values {
		number, ok := value.(float64)
		if !ok {
			return nil, fmt.Errorf("values: %v is not a number", value)
		}
		sum, peak = sum+number, max(peak, number)
	}
	return map[string]any{"mean": sum / float64(len(values)), "peak": peak}, nil
}
