package otlp

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

var errAttribute = errors.New("an attribute is not valid protobuf, or not UTF-8")

// labelsIn reads attributes that follow each other, each behind its length.
func labelsIn(list []byte) (map[string]string, error) {
	labels := map[string]string{}
	for len(list) > 0 {
		message, n := protowire.ConsumeBytes(list)
		var attribute commonpb.KeyValue
		if (proto.UnmarshalOptions{RecursionLimit: 64}).Unmarshal(message, &attribute) != nil {
			return nil, errAttribute
		}
		labels[attribute.GetKey()], list = textOf(attribute.GetValue()), list[n:]
	}
	return labels, nil
}

// textOf follows OpenTelemetry's rules for protocols that have only strings.
func textOf(value *commonpb.AnyValue) string {
	switch plain := plainOf(value).(type) {
	case nil:
		return ""
	case string:
		return plain
	default:
		text, _ := json.Marshal(plain) // plainOf gives nothing that JSON lacks.
		return string(text)
	}
}

func plainOf(value *commonpb.AnyValue) any {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	case *commonpb.AnyValue_BoolValue:
		return v.BoolValue
	case *commonpb.AnyValue_IntValue:
		return v.IntValue
	case *commonpb.AnyValue_DoubleValue:
		if _, err := json.Marshal(v.DoubleValue); err != nil {
			return fmt.Sprint(v.DoubleValue)
		}
		return v.DoubleValue
	case *commonpb.AnyValue_BytesValue:
		return base64.StdEncoding.EncodeToString(v.BytesValue)
	case *commonpb.AnyValue_ArrayValue:
		list := []any{}
		for _, element := range v.ArrayValue.GetValues() {
			list = append(list, plainOf(element))
		}
		return list
	case *commonpb.AnyValue_KvlistValue:
		object := map[string]any{}
		for _, pair := range v.KvlistValue.GetValues() {
			object[pair.GetKey()] = plainOf(pair.GetValue())
		}
		return object
	}
	return nil
}

// appendAttributes writes each pair as a field with that tag.
func appendAttributes(b []byte, tag uint64, pairs iter.Seq2[string, string]) []byte {
	for key, text := range pairs {
		value := &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: validUTF8(text)}}
		message, _ := proto.Marshal(&commonpb.KeyValue{Key: validUTF8(key), Value: value}) // It fails only on what is not UTF-8.
		b = protowire.AppendBytes(append(b, byte(tag)), message)
	}
	return b
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "_") }
