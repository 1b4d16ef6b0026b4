package chaos_test

import (
	"fmt"
	"maps"
	"slices"
)

// world is what has been declared. The model below works out what should follow from it, in the
// simplest way and with none of the product's code.
type world struct {
	sources  map[string]source
	steps    map[string]step
	nodes    map[string]node
	settings settings
}

type source struct {
	url, tier, node string
	// noise is a label that nothing selects.
	noise int
}

// step takes the sources of one stage, and puts out the next.
type step struct {
	stage int
	// tier, if set, narrows what it takes.
	tier string
	// not, if set, is the tier that its where leaves out.
	not string
	// grouped is for a step that takes all: it then has a pod for each tier.
	grouped, lingers bool
	// suspensions counts those so far. Each ends with its round.
	suspensions int
	all, follow bool
	image       string
	// born tells a step from an earlier one of the same name.
	born int
}

type node struct {
	// percent of the node is its own budget, if not zero.
	percent  int64
	cordoned bool
}

type settings struct {
	percent, slots int64
	env            int
}

const (
	nodeMillis = 32000
	nodeBytes  = 256 << 30
	floor      = 50
)

// expected is one pod, and its output.
type expected struct {
	step string
	// input is the source's name, or the key of the pod that produces it.
	input        string
	readsOutput  bool
	image, url   string
	follows      bool
	outputLabels map[string]string
	// inputs changes whenever the pod may be restarted.
	inputs string
}

// offer is a source or an output.
type offer struct {
	key, url string
	labels   map[string]string
	// producer is the inputs of the pod behind an output.
	producer string
}

// pods returns the pods that should exist, by "input > step". disturbed is the pods that the test
// itself has deleted.
func (w *world) pods(disturbed map[string]bool) map[string]expected {
	var offers []offer
	for name, s := range w.sources {
		offers = append(offers, offer{key: name, url: s.url, labels: s.labels()})
	}
	all := map[string]expected{}
	for stage := 0; len(offers) > 0; stage++ {
		var next []offer
		for name, st := range w.steps {
			taken := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool {
				tier := o.labels["tier"]
				return st.stage != stage || st.tier != "" && tier != st.tier || st.not != "" && (tier == "" || tier == st.not)
			})
			if st.all {
				taken = merge(taken, st.grouped)
			}
			for _, o := range taken {
				key := o.key + " > " + name
				pod := expected{step: name, input: o.key, readsOutput: o.producer != "", image: st.image, url: o.url, follows: st.all || st.follow}
				pod.inputs = fmt.Sprint(st.image, st.born, " ", st.suspensions, st.all, st.follow, w.settings.env, disturbed[key])
				if !pod.follows {
					pod.inputs += o.url + o.producer
				}
				pod.outputLabels = maps.Clone(o.labels)
				maps.Copy(pod.outputLabels, map[string]string{
					"stage":                                  fmt.Sprint(stage + 1),
					"bitflow-analysis-step":                  name,
					"bitflow-analysis-type":                  st.kind(),
					"bitflow-pipeline-depth":                 fmt.Sprint(stage + 1),
					fmt.Sprint("bitflow-pipeline-", stage+1): name,
				})
				all[key] = pod
				next = append(next, offer{key: key, labels: pod.outputLabels, producer: pod.inputs})
			}
		}
		offers = next
	}
	return all
}

// merge returns an offer for each pod of a step that takes all.
func merge(offers []offer, grouped bool) (merged []offer) {
	groups := map[string][]offer{}
	for _, o := range offers {
		if !grouped {
			groups[""] = append(groups[""], o)
		} else if tier := o.labels["tier"]; tier != "" {
			groups["tier="+tier] = append(groups["tier="+tier], o)
		}
	}
	for key, members := range groups {
		merged = append(merged, offer{key: key, labels: shared(members)})
	}
	return merged
}

func shared(offers []offer) map[string]string {
	labels := maps.Clone(offers[0].labels)
	for _, o := range offers {
		maps.DeleteFunc(labels, func(key, value string) bool { return o.labels[key] != value })
	}
	return labels
}

func (s source) labels() map[string]string {
	return map[string]string{"stage": "0", "tier": s.tier, "bitflow-nodename": s.node, "noise": fmt.Sprint(s.noise)}
}

func (st step) kind() string {
	if st.all {
		return "all-to-one"
	}
	return "one-to-one"
}

func (w *world) percentOf(name string) int64 {
	if own := w.nodes[name].percent; own != 0 {
		return own
	}
	return w.settings.percent
}

// limit returns the CPU limit of each container on a node that has that many.
func (w *world) limit(name string, containers int) int64 {
	slots := w.settings.slots
	for slots < int64(containers) {
		slots *= 2
	}
	return max(nodeMillis*w.percentOf(name)/100/slots, floor)
}
