// Package budget is the arithmetic that holds a node's analysis within its share of the node.
package budget

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Size is an amount of CPU, in millicores, and of memory, in bytes.
type Size [2]int64

// The indexes of a Size.
const (
	CPU = iota
	Memory
)

// Resources are the Kubernetes names of a Size's parts.
var Resources = [...]corev1.ResourceName{CPU: corev1.ResourceCPU, Memory: corev1.ResourceMemory}

// ceiling is far above any machine, and far enough below the largest int64 for sums to be safe.
const ceiling = 1 << 50

// SizeOf reads a resource list. What it lacks is zero.
func SizeOf(list corev1.ResourceList) Size {
	var size Size
	for r, scale := range [...]resource.Scale{CPU: resource.Milli, Memory: 0} {
		quantity := list[Resources[r]]
		if quantity.Cmp(*resource.NewScaledQuantity(ceiling, scale)) > 0 {
			size[r] = ceiling
		} else {
			size[r] = max(quantity.ScaledValue(scale), 0)
		}
	}
	return size
}

// FromProto reads a message. Nil is zero.
func FromProto(size *pb.Size) Size { return Size{size.GetCpuMillis(), size.GetMemoryBytes()} }

// Proto returns the size as a message.
func (s Size) Proto() *pb.Size { return &pb.Size{CpuMillis: s[CPU], MemoryBytes: s[Memory]} }

// List returns the size as a resource list.
func (s Size) List() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(s[CPU], resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(s[Memory], resource.BinarySI),
	}
}

func (s Size) String() string { return fmt.Sprintf("%dm CPU and %dMi", s[CPU], s[Memory]>>20) }

// Plus adds.
func (s Size) Plus(o Size) Size { return Size{s[CPU] + o[CPU], s[Memory] + o[Memory]} }

// Beyond returns by how much each part is greater than the other's, or zero.
func (s Size) Beyond(o Size) Size { return Size{max(s[CPU]-o[CPU], 0), max(s[Memory]-o[Memory], 0)} }

// Max takes the greater of each part.
func (s Size) Max(o Size) Size { return Size{max(s[CPU], o[CPU]), max(s[Memory], o[Memory])} }

// Min takes the lesser of each part.
func (s Size) Min(o Size) Size { return Size{min(s[CPU], o[CPU]), min(s[Memory], o[Memory])} }

// Within reports whether no part is greater than the other's.
func (s Size) Within(o Size) bool { return s[CPU] <= o[CPU] && s[Memory] <= o[Memory] }

// capped is Min for a limit, whose zero parts stand for "none".
func (s Size) capped(limit Size) Size {
	for r := range s {
		if limit[r] > 0 {
			s[r] = min(s[r], limit[r])
		}
	}
	return s
}
