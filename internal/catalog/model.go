package catalog

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"simrun/internal/config"
	"simrun/patterns/training/model"
)

const (
	whenTraining = `with kind = "training"`
	whenExperts  = "to a model with experts"
	ofBase       = "(the preset's or the config's; else "
)

var (
	// Tables of runs write flags as 0 and 1.
	flags              = config.Flags.Also("0", false).Also("1", true)
	widths, headCounts = config.Integers(1, model.MaxWidth), config.Integers(1, model.MaxHeads)

	modelPresetKey = newKey("model.preset", config.Enum(model.Presets...), `"llama3-8b"`, "A published model, whose shape the other keys of `[model]` override.").
			Only(whenTraining).Displaces("model.config")
	modelConfigKey = builtIn(config.NewPathKey("model.config", "A Hugging Face `config.json`, in place of a preset.")).Only(whenTraining).Displaces("model.preset")
	hiddenKey      = newKey("model.hidden", widths, "(the preset's or the config's)", "The model's width. Without a preset or a config, it begins a shape of your own, which also needs `layers` and `heads`.").Only(whenTraining)
	layersKey      = newKey("model.layers", config.Integers(1, model.MaxLayers), "(the preset's or the config's)", "Transformer layers.").Only(whenTraining)
	headsKey       = newKey("model.heads", headCounts, "(the preset's or the config's)", "Query heads.").Only(whenTraining)
	kvHeadsKey     = newKey("model.kv_heads", headCounts, ofBase+"`heads`)", "Key/value heads.").Only(whenTraining)
	headDimKey     = newKey("model.head_dim", headCounts, ofBase+"`hidden` over `heads`)", "The size of a head.").Only(whenTraining)
	ffnKey         = newKey("model.ffn", widths, ofBase+"4 times `hidden`)", "The width of a dense MLP.").Only(whenTraining)
	gatedKey       = newKey("model.gated", flags, ofBase+"true)", "Whether an MLP has a gate, and so three matrices.").Only(whenTraining)
	vocabKey       = newKey("model.vocab", config.Integers(1, model.MaxVocab), ofBase+"32000)", "The size of the vocabulary.").Only(whenTraining)
	tiedKey        = newKey("model.tied", flags, ofBase+"false)", "Whether the output head is the embedding.").Only(whenTraining)
	latentKey      = newKey("model.mla", flags, ofBase+"false)", "Latent attention with DeepSeek-V3's ranks and head sizes.").Only(whenTraining)
	familyKey      = newKey("model.family", config.Enum(model.Llama, model.GPT, model.Qwen2, model.Qwen3), ofBase+"`\"llama\"` if gated, else `\"gpt\"`)",
		"Whose biases and norms the model has. `gpt` also has learned positions and dropout.").Only(whenTraining)

	expertsKey     = newKey("model.experts", config.Integers(0, model.MaxExperts), ofBase+"0)", "Routed experts in a layer; 0 is a dense model.").Only(whenTraining)
	topKKey        = newKey("model.top_k", config.Integers(1, model.MaxExperts), ofBase+"2)", "Experts that each token goes to.").Only(whenExperts)
	expertFFNKey   = newKey("model.expert_ffn", widths, ofBase+"`ffn`)", "The width of one expert.").Only(whenExperts)
	sharedFFNKey   = newKey("model.shared_ffn", config.Integers(0, model.MaxWidth), ofBase+"0)", "The total width of the experts that every token goes to.").Only(whenExperts)
	denseLayersKey = newKey("model.dense_layers", config.Integers(0, model.MaxLayers), ofBase+"0)", "Leading layers that have a dense MLP.").Only(whenExperts)
)

// readModel also returns a name for people.
func readModel(r *Reader) (m model.Model, name string) {
	m, name = readBaseModel(r)
	m.Layers, m.Hidden, m.Heads = layersKey.GetOr(r, m.Layers), hiddenKey.GetOr(r, m.Hidden), headsKey.GetOr(r, m.Heads)
	m.KVHeads, m.HeadDim, m.FFN = kvHeadsKey.GetOr(r, m.KVHeads), headDimKey.GetOr(r, m.HeadDim), ffnKey.GetOr(r, m.FFN)
	m.Gated, m.Vocab, m.Tied = gatedKey.GetOr(r, m.Gated), vocabKey.GetOr(r, m.Vocab), tiedKey.GetOr(r, m.Tied)
	if latent := latentKey.GetOr(r, m.IsLatent()); !latent {
		m.Latent = model.Latent{}
	} else if !m.IsLatent() {
		m.Latent = model.DeepSeekLatent
	}
	if family, given := familyKey.Lookup(r); given {
		m.Extras = family.Extras()
	}
	m.Experts = expertsKey.GetOr(r, m.Experts)
	if m.Experts > 0 {
		m.TopK, m.ExpertFFN = topKKey.GetOr(r, cmp.Or(m.TopK, min(2, m.Experts))), expertFFNKey.GetOr(r, cmp.Or(m.ExpertFFN, m.FFN))
		m.SharedFFN = sharedFFNKey.GetOr(r, m.SharedFFN)
		if dense, given := denseLayersKey.Lookup(r); given {
			if m.Dense = model.FirstLayers(dense); dense > m.Layers {
				denseLayersKey.Refuse(r, fmt.Sprintf("the model has %d layers; write at most that", m.Layers))
			}
		}
		if ffnKey.IsSet(r) && !expertFFNKey.IsSet(r) && m.Dense == nil && m.FFN != m.ExpertFFN {
			r.Note("model.ffn has no effect, since every layer has experts; their width is model.expert_ffn")
		}
	}
	if mistake := m.Check(); mistake != nil {
		r.Refuse(r.Scoped("model."+mistake.Setting), mistake.Rule)
	}
	return m, name
}

func readBaseModel(r *Reader) (model.Model, string) {
	if path, given := modelConfigKey.Lookup(r); given {
		m, ok := config.Remember(r, modelConfigKey.KeyInfo, path, func() (m model.Model, err error) {
			err = r.Checksums.ReadFile(path, func(text io.Reader) (err error) {
				m, err = model.ReadConfig(text)
				return err
			})
			return m, err
		})
		if !ok { // with experts, so that their keys do not seem out of place
			m = model.Presets[len(model.Presets)-1].Model
		}
		return m, "the model of " + filepath.Base(path)
	}
	if modelPresetKey.IsSet(r) || !hiddenKey.IsSet(r) {
		preset := modelPresetKey.Get(r)
		return preset.Model, preset.Name
	}
	if !layersKey.IsSet(r) || !headsKey.IsSet(r) {
		hiddenKey.Refuse(r, "a shape of your own also needs model.layers and model.heads; set them, or a model.preset to take them from")
	}
	m := model.Model{Layers: max(layersKey.Get(r), 1), Hidden: hiddenKey.Get(r), Heads: max(headsKey.Get(r), 1), Gated: gatedKey.GetOr(r, true), Vocab: 32000}
	m.KVHeads, m.HeadDim, m.FFN = m.Heads, max(m.Hidden/m.Heads, 1), min(4*m.Hidden, model.MaxWidth)
	if !m.Gated {
		m.Extras = model.GPT.Extras()
	}
	return m, fmt.Sprintf("%d layers of width %d", m.Layers, m.Hidden)
}
