package spec

import (
	"bytes"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Proto returns the step as the matcher sends it.
func (s *Step) Proto() *pb.Step {
	message := &pb.Step{
		Namespace:       s.Namespace,
		Name:            s.Name,
		Uid:             string(s.UID),
		Generation:      s.Generation,
		ValidationError: s.Invalid,
		Deleting:        s.Deleting,
	}
	if s.Invalid == "" {
		message.SpecJson, _ = json.Marshal(s.Spec) // it was decoded from JSON
		message.Shards = int32(s.KeptShards)
	}
	return message
}

// StepFromProto is the inverse of Proto, and gives nil for nil. During an upgrade, a newer
// matcher may send fields that this program does not know. The step then counts as invalid,
// which leaves its pods alone.
func StepFromProto(message *pb.Step) *Step {
	if message == nil {
		return nil
	}
	step := &Step{
		Namespace:  message.GetNamespace(),
		Name:       message.GetName(),
		UID:        types.UID(message.GetUid()),
		Generation: message.GetGeneration(),
		Deleting:   message.GetDeleting(),
		Invalid:    message.GetValidationError(),
	}
	if step.Invalid != "" {
		return step
	}
	decoder := json.NewDecoder(bytes.NewReader(message.GetSpecJson()))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&step.Spec); err != nil {
		step.Invalid = "spec: " + err.Error()
	} else {
		step.Invalid = step.compile().String()
	}
	step.keepShards(int(message.GetShards()))
	return step
}

// SameVersion reports whether two reads of a step, either of which may be nil, say the same.
func SameVersion(a, b *Step) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.UID == b.UID && a.Generation == b.Generation && a.Deleting == b.Deleting && a.Invalid == b.Invalid &&
		(a.Invalid != "" || a.KeptShards == b.KeptShards)
}

// Version differs between any two specs that steps of this name have had.
func (s *Step) Version() string { return fmt.Sprint(s.UID, "/", s.Generation) }

// Ref returns the step as the subject of an Event.
func (s *Step) Ref() *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: apiv1.GroupVersion.String(), Kind: apiv1.StepKind, Namespace: s.Namespace, Name: s.Name, UID: s.UID,
	}
}
