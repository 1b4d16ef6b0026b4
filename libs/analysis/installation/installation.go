// Package installation holds the flags that shape every pod. The services and `bitflowctl plan`
// both take them.
package installation

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/analysis/settings"
)

// Installation is what those flags say.
type Installation struct {
	// Labels tell this installation's pods from others.
	Labels    map[string]string
	PodPrefix string
	// ExtraEnv is overridden by the setting extra.env.
	ExtraEnv map[string]string
	// GatewayURL is where analysis pods reach the gateway.
	GatewayURL string
	// Owner, if set, owns the pods in OwnerNamespace in place of their step.
	Owner          *metav1.OwnerReference
	OwnerNamespace string
}

// AddFlags adds the flags.
func (i *Installation) AddFlags(flags *flag.FlagSet) {
	i.Labels, i.ExtraEnv = map[string]string{}, map[string]string{}
	flags.StringVar(&i.PodPrefix, "pod-prefix", "", "`text` that starts the name of every analysis pod")
	flags.Func("select", "`key=value` label of this installation's pods; repeatable", func(value string) error {
		pairs, err := settings.ParsePairs(value)
		maps.Copy(i.Labels, pairs)
		return err
	})
	flags.Func("extra-env", "`NAME=value` to give every analysis container; repeatable", func(entry string) error {
		name, value, ok := strings.Cut(entry, "=")
		if !ok {
			return errors.New("write NAME=value")
		}
		i.ExtraEnv[name] = value
		return settings.CheckEnv(i.ExtraEnv)
	})
	flags.StringVar(&i.GatewayURL, "advertise-url", "", "`URL` at which analysis pods reach the gateway")
}

// Check reports a flag that would make pods invalid.
func (i *Installation) Check() error {
	if _, err := labels.ValidatedSelectorFromSet(i.Labels); err != nil {
		return fmt.Errorf("-select: %w", err)
	}
	if len(i.PodPrefix) > 32 || len(validation.IsDNS1123Subdomain(i.PodPrefix+"x")) > 0 {
		return fmt.Errorf("-pod-prefix: %q cannot start a pod's name: use up to 32 lower-case letters, digits and dashes", i.PodPrefix)
	}
	if parsed, err := url.Parse(i.GatewayURL); i.GatewayURL != "" && (err != nil || parsed.Scheme == "" || parsed.Host == "") {
		return fmt.Errorf("-advertise-url: %q is not a URL such as http://bitflow-gateway:8888", i.GatewayURL)
	}
	return nil
}
