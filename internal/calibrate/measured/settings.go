package measured

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"simrun/internal/input"
)

// settings are the variables of NCCL's environment that bear on its choice, by their
// names less "NCCL_". The release is among them, as VERSION.
type settings map[string]string

// settingNames matches them. Those from P2P_DISABLE on change what no key describes.
const settingNames = "ALGO|PROTO|COLLNET_ENABLE|NVLS_ENABLE|P2P_DISABLE|IB_DISABLE|MIN_NCHANNELS|MAX_NCHANNELS"

// with returns a copy that has one more.
func (s settings) with(name, value string) settings {
	changed := settings{}
	maps.Copy(changed, s)
	changed[name] = value
	return changed
}

var (
	ncclAlgorithms = []string{"ring", "tree", "nvls", "nvlstree", "pat", "collnetdirect", "collnetchain", "collnet"}
	ncclProtocols  = []string{"ll", "ll128", "simple"}
)

// allowed returns the names that a value of NCCL_ALGO or NCCL_PROTO leaves to a
// collective. It is a list, or after ^ its opposite; "ring;allreduce:tree" gives one
// collective a list of its own.
func allowed(value string, all []string, c Collective) ([]string, error) {
	left := all
	for part := range strings.SplitSeq(input.Fold(value), ";") {
		owner, list, scoped := strings.Cut(part, ":")
		if !scoped {
			list = part
		}
		if list == "" || list == "auto" || list == "default" || scoped && owner != input.Fold(string(c)) {
			continue
		}
		list, inverted := strings.CutPrefix(list, "^")
		names := strings.Split(list, ",")
		for _, name := range names {
			if _, err := input.Choose(name, all); err != nil {
				return nil, err
			}
		}
		left = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(names, name) == inverted })
	}
	return left, nil
}

// apply gives a row its forced and excluded choices. If they leave NCCL no algorithm
// for the row, it returns the setting that says so.
func (s settings) apply(r *Row) (lacking string, err error) {
	if r.Collective.Operation().PointToPoint() {
		return "", nil
	}
	algorithms, algorithmErr := allowed(s["ALGO"], ncclAlgorithms, r.Collective)
	protocols, protocolErr := allowed(s["PROTO"], ncclProtocols, r.Collective)
	if err := cmp.Or(algorithmErr, protocolErr); err != nil {
		return "", err
	}
	if slices.Contains(algorithms, "collnet") && len(algorithms) == 1 { // its name while it had one form
		algorithms = []string{"collnetdirect"}
	}
	// A run that was forced to CollNet, and ended, had it enabled.
	forcedCollNet := len(algorithms) == 1 && (strings.HasPrefix(algorithms[0], "collnet") || algorithms[0] == "nvls" && r.Collective != Allreduce)
	r.CollNet = r.Nodes > 1 && !r.Collective.Operation().Rooted() && (s["COLLNET_ENABLE"] == "1" || forcedCollNet)
	usable, modelled := r.algorithms(slices.Equal(algorithms, []string{"pat"})), []string(nil)
	for _, name := range usable {
		if slices.Contains(algorithms, name) && (s["NVLS_ENABLE"] != "0" || !strings.HasPrefix(name, "nvls")) {
			modelled = append(modelled, name)
		}
	}
	switch {
	case modelled == nil && slices.Equal(algorithms, []string{"tree"}): // NCCL falls back to the ring
		modelled = []string{"ring"}
	case modelled == nil:
		return "NCCL_ALGO=" + s["ALGO"], nil
	}
	var excluded []string
	r.Algorithm, excluded = narrow(r.spell(usable), r.spell(modelled), len(algorithms) == 1, excluded)
	r.Protocol, excluded = narrow(ncclProtocols, protocols, true, excluded)
	r.Excluded = strings.Join(excluded, " ")
	return "", nil
}

// narrow describes a part of all as the one that is forced, or by what is excluded.
func narrow(all, left []string, mayForce bool, excluded []string) (string, []string) {
	if len(left) == 1 && (len(all) > 1 || mayForce) {
		return left[0], excluded
	}
	for _, name := range all {
		if !slices.Contains(left, name) {
			excluded = append(excluded, name)
		}
	}
	return "", excluded
}

// algorithms returns NCCL's names for those that it has for the row.
func (r Row) algorithms(forcedPAT bool) []string {
	names := []string{"ring"}
	add := func(has bool, more ...string) {
		if has {
			names = append(names, more...)
		}
	}
	allreduce, rooted := r.Collective == Allreduce, r.Collective.Operation().Rooted()
	add(allreduce, "tree")
	add(allreduce && r.Nodes > 1, "nvlstree")
	add(!rooted && (r.Nodes == 1 || r.CollNet), "nvls")
	add(!rooted && !allreduce && (r.GPUsPerNode == 1 || forcedPAT), "pat")
	add(r.CollNet, "collnetdirect")
	add(r.CollNet && allreduce, "collnetchain")
	return names
}

// spell turns NCCL's names into a scenario's.
func (r Row) spell(names []string) (spelt []string) {
	for _, name := range names {
		switch {
		case name == "nvlstree":
			name = "nvls"
		case name == "nvls" && r.Nodes > 1:
			name = "collnet-nvls"
		case strings.HasPrefix(name, "collnet"):
			name = "collnet-" + strings.TrimPrefix(name, "collnet")
		}
		spelt = append(spelt, name)
	}
	return spelt
}

// unheeded lists the settings that change NCCL's work in a way that no key describes.
func (s settings) unheeded() (names []string) {
	for _, name := range []string{"P2P_DISABLE", "IB_DISABLE", "MIN_NCHANNELS", "MAX_NCHANNELS"} {
		if value := s[name]; value != "" && value != "0" {
			names = append(names, "NCCL_"+name+"="+value)
		}
	}
	return names
}
