package migrate

import (
	"strings"

	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

const (
	defaultConfigMap = "bitflow-config"
	nodeLabelKey     = "external.source.label"
)

// holdsSettings knows the operator's ConfigMap by its keys, as installations named it freely.
// Those without a dot could be any program's.
func holdsSettings(data manifest.Node) bool {
	for old, current := range settingKeys {
		if strings.Contains(old, ".") && (data.Get(old).Exists() || data.Get(current).Exists()) {
			return true
		}
	}
	return false
}

func (o *object) migrateSettings() {
	name, data := o.root.Get("metadata", "name"), o.root.Get("data")
	if name.Text() != defaultConfigMap {
		if !holdsSettings(data) {
			return
		}
		o.todo(o.root, "these settings apply only if CONFIG_MAP, or plan's --config-map, names this ConfigMap")
	}
	hadOldKeys := o.renameKeys(data, settingKeys)

	values := map[string]string{}
	for key, value := range data.Entries() {
		values[key.Edited()] = value.Text()
		_, problems := settings.Read(map[string]string{key.Edited(): value.Text()}, settings.Default())
		for _, problem := range problems {
			o.todo(key, "%s: %s", problem.Key, problem.Message)
		}
	}
	if _, set := values[nodeLabelKey]; hadOldKeys && !set {
		data.Prepend(nodeLabelKey, `"nodename"`)
		o.changed(data, "added %s: nodename, the default of the releases that had these keys", nodeLabelKey)
	}
	if _, set := values["source.list.scheme"]; set {
		o.listSchemeSet = true
	}
}
