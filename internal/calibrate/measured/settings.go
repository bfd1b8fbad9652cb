package measured

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"simrun/internal/input"
)

// settings are the variables of NCCL's environment that bear on its choice, by their
// names less "NCCL_".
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

// apply gives a row its forced and excluded choices. If NCCL may have run it with an
// algorithm that the model lacks, it returns the setting that says so.
func (s settings) apply(r *Row) (lacking string, err error) {
	if r.Collective.Operation().PointToPoint() {
		return "", nil
	}
	algorithms, algorithmErr := allowed(s["ALGO"], ncclAlgorithms, r.Collective)
	protocols, protocolErr := allowed(s["PROTO"], ncclProtocols, r.Collective)
	if err := cmp.Or(algorithmErr, protocolErr); err != nil {
		return "", err
	}
	isCollNet := func(name string) bool { return strings.HasPrefix(name, "collnet") }
	if s["COLLNET_ENABLE"] == "1" && r.Nodes > 1 && !r.Collective.Operation().Rooted() && slices.ContainsFunc(algorithms, isCollNet) {
		return "NCCL_COLLNET_ENABLE=1", nil
	}
	usable, modelled := r.algorithms(), []string(nil)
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
	r.Algorithm, excluded = narrow(usable, modelled, len(algorithms) == 1, excluded)
	r.Protocol, excluded = narrow(ncclProtocols, protocols, true, excluded)
	r.Excluded = strings.Join(excluded, " ")
	return "", nil
}

// narrow describes a part of all as the one that is forced, or by what is excluded.
func narrow(all, left []string, mayForce bool, excluded []string) (string, []string) {
	spelt := strings.NewReplacer("nvlstree", "nvls")
	if len(left) == 1 && (len(all) > 1 || mayForce) {
		return spelt.Replace(left[0]), excluded
	}
	for _, name := range all {
		if !slices.Contains(left, name) {
			excluded = append(excluded, spelt.Replace(name))
		}
	}
	return "", excluded
}

// algorithms returns NCCL's names for those that the model has for the row.
func (r Row) algorithms() []string {
	switch {
	case r.Collective == Allreduce && r.Nodes > 1:
		return []string{"ring", "tree", "nvlstree"}
	case r.Collective == Allreduce:
		return []string{"ring", "tree", "nvls"}
	case r.Nodes == 1 && !r.Collective.Operation().Rooted():
		return []string{"ring", "nvls"}
	}
	return []string{"ring"}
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
