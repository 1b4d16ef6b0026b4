package migrate

import (
	"regexp"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// oldListURL was a URL that lists the pod's sources, even for a one-to-one step.
const oldListURL = "BITFLOW_SOURCE"

// oldSourceKind is what early releases called a source.
const oldSourceKind = "BitflowDataSource"

// oldOutputLabel held an output's name. Nothing stands for it here.
const oldOutputLabel = "bitflow-pod-output"

// What releases of the original operator called things, and what they are called here.
var (
	variables = map[string]string{
		oldListURL:                     apiv1.EnvSource,
		"BITFLOW_SINGLE_SOURCE_URL":    apiv1.EnvSource,
		"BITFLOW_DATA_SOURCE_URL":      apiv1.EnvSource,
		"BITFLOW_SINGLE_SOURCE_NAME":   apiv1.EnvSourceName,
		"BITFLOW_SINGLE_SOURCE_LABELS": apiv1.EnvSourceLabels,
		"BITFLOW_STEP_NAME":            apiv1.EnvStep,
		"BITFLOW_STEP_TYPE":            apiv1.EnvType,
	}
	labels = map[string]string{
		"bitflow-step-name":   apiv1.LabelStep,
		"bitflow-step-type":   apiv1.LabelType,
		"bitflow-source-name": apiv1.LabelSource,
	}
	settingKeys = map[string]string{
		"external.source.node.label": "external.source.label",
		"resource.buffer.init":       "resource.limit.slots",
		"resource.buffer.factor":     "resource.limit.slots.grow",
		"resource.limit.annotation":  "resource.limit.node.annotation",
		"state.validation.period":    "pod.spawn.period",
		"state.validation.heartbeat": "reconcile.heartbeat",
		"schedulers":                 "scheduler",
	}
)

var (
	variableWord = regexp.MustCompile(`\w+`)
	labelWord    = regexp.MustCompile(`[-\w]+(?:[./][-\w]+)*`)
)

// mention is an old name in a text, and the text on either side of it.
type mention struct {
	before, name, after string
}

// mentions finds the whole words of a text that are among the old names.
func mentions(text string, word *regexp.Regexp, names map[string]string) []mention {
	var found []mention
	for _, span := range word.FindAllStringIndex(text, -1) {
		if name := text[span[0]:span[1]]; names[name] != "" {
			found = append(found, mention{text[:span[0]], name, text[span[1]:]})
		}
	}
	return found
}
